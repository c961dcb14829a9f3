import math
import random

import pytest

from engine.errors import GrammarError, LimitError
from engine.language.ngram import END, START, kneser_ney
from tests.language.paths import accepts, build, score

ARPA = """made by some tool
\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-1.0\tYES\t-0.25
-1.5\tNO\t-0.125
-2\t<UNK>
-0.7\t</s>

\\2-grams:
-0.1 <s> YES -0.3
-0.2 YES NO -0.05
-0.4 YES </s>

\\3-grams:
-0.01 <s> YES NO

\\end\\
"""


@pytest.mark.parametrize(
    ("said", "log10"),
    [
        ("yes", -0.1 - 0.3 - 0.4),
        ("no", -0.5 - 1.5 - 0.125 - 0.7),
        ("yes no", -0.1 - 0.01 - 0.05 - 0.125 - 0.7),
        ("yes yes", -0.1 - 0.3 - 0.25 - 1.0 - 0.4),
    ],
)
def test_arpa_scores_as_worked_out_on_paper(said, log10):
    grammar = build(arpa="\ufeff" + ARPA.replace("\n", "\r\n"))
    assert set(grammar.graph.words) == {"yes", "no"}
    assert score(grammar, said) == pytest.approx(log10 * math.log(10))


def test_a_unigram_without_sentence_marks_keeps_its_words_as_given():
    grammar = build(arpa="\\data\\\nngram 1=2\n\\1-grams:\n-1 Mr\n-1 twenty-one\n\\end\\")
    assert score(grammar, "mr twenty-one") == pytest.approx(-2 * math.log(10))


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("\\data\\", "", 1),
        ("ngram 2=3", "ngram two", 4),
        ("ngram 2=3", "ngram 2=4", 19),
        ("ngram 3=1", "", 19),
        ("-1.5", "-1,5", 10),
        ("-1.5", "nan", 10),
        ("-1.5", "1.5", 10),
        ("-0.125", "inf", 10),
        ("\tNO", "\tнет", 10),
        ("-0.4 YES </s>", "-0.4 YES", 17),
        ("YES </s>", "YES NO", 17),
        ("\\2-grams:", "\\3-grams:", 14),
        ("\\end\\", "", 20),
    ],
)
def test_a_fault_names_its_line(old, new, line):
    with pytest.raises(GrammarError, match=f"^ARPA line {line}:"):
        build(arpa=ARPA.replace(old, new))


def test_a_huge_model_is_refused_at_its_header():
    with pytest.raises(LimitError):
        build(arpa="\\data\\\nngram 1=50000000\n")


@pytest.mark.parametrize(("order", "prune_from"), [(1, 9), (2, 9), (3, 9), (4, 3)])
def test_every_history_shares_out_one(order, prune_from):
    rng = random.Random(order)
    grams = kneser_ney([rng.choices("abcde", k=rng.randint(1, 6)) for _ in range(40)], order, prune_from=prune_from)

    def weight(gram):
        return grams[gram][0] if gram in grams else grams.get(gram[:-1], (0, 0))[1] + weight(gram[1:])

    for history in [(), (START,), *(gram for gram in grams if len(gram) < order)]:
        assert sum(math.exp(weight((*history, token))) for token in [*"abcde", END]) == pytest.approx(1)


def test_sentences_favour_the_texts_and_allow_the_rest():
    grammar = build(sentences=["The cat sat.", "* * *", "The dog has 101 spots!"])
    assert score(grammar, "the cat sat") > score(grammar, "the dog sat") > score(grammar, "sat dog the") > -math.inf
    assert score(grammar, "the dog has one oh one spots") == score(grammar, "the dog has a hundred and one spots")
    assert not accepts(grammar, "the cow sat")
