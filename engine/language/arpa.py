"""N-gram models in the ARPA format."""

import math
import re

from engine.errors import GrammarError
from engine.language.graph import WordGraph, check_arcs
from engine.language.ngram import NGrams, ngram_graph
from engine.language.text import Readings, fold
from engine.language.vocabulary import Vocabulary

_COUNT = re.compile(r"ngram\s+(\d{1,3})\s*=\s*(\d{1,15})")
_MARKER = re.compile(r"<.*>|\[.*\]")  # <s>, <unk>, [noise]: not words
_NEVER = -99  # ARPA's way to write log 0


def arpa_graph(text: str, vocabulary: Vocabulary) -> WordGraph:
    """The model as it is given. Only the case of its words changes."""
    grams, lines = _parse(text)
    spoken: dict[str, Readings] = {
        token: vocabulary.take(token, f"ARPA line {line}")
        for token, line in lines.items()
        if not _MARKER.fullmatch(token) or fold(token) in vocabulary.lexicon.given
    }
    return ngram_graph(grams, spoken)


def _parse(text: str) -> tuple[NGrams, dict[str, int]]:
    """The n-grams, and the line that first has each token."""
    text = re.sub("</?S>", lambda marker: marker[0].lower(), text.removeprefix("\ufeff"))
    rows = ((number, line) for number, raw in enumerate(text.splitlines(), 1) if (line := raw.strip()))
    number = next((number for number, line in rows if line == "\\data\\"), 0)
    if not number:
        raise _fault(1, "there is no \\data\\ line. An ARPA model starts with one")
    grams: NGrams = {}
    lines: dict[str, int] = {}
    promised: dict[int, int] = {}
    order = before = 0
    for number, line in rows:
        if line[0] == "\\":
            if order and (found := len(grams) - before) != promised[order]:
                raise _fault(
                    number, f"{found} {order}-grams end here, but the header says {promised[order]}. Mend the count"
                )
            order, before = order + 1, len(grams)
            due = f"\\{order}-grams:" if order <= max(promised, default=1) else "\\end\\"
            if line != due:
                raise _fault(number, f"expected {due}")
            if line == "\\end\\":
                return grams, lines
            if order not in promised:
                raise _fault(number, f"the header does not count these. Add 'ngram {order}=COUNT' to it")
        elif order:
            fields = line.split()
            if len(fields) - order not in (1, 2):
                raise _fault(number, f"expected a log probability, {order} word(s) and an optional back-off weight")
            if (gram := tuple(fields[1 : order + 1])) in grams:
                raise _fault(number, "this n-gram is listed twice. Remove one")
            backoff = _weight(fields[-1], number, -_NEVER) if len(fields) - order == 2 else 0.0
            grams[gram] = _weight(fields[0], number, 1e-3), backoff  # rounding can lift log 1 just over 0
            lines.setdefault(gram[-1], number)
        elif count := _COUNT.fullmatch(line):
            promised[int(count[1])] = int(count[2])
            check_arcs(sum(promised.values()))
        else:
            raise _fault(number, "expected a count such as 'ngram 1=20', or \\1-grams:")
    raise _fault(number, "the model stops without \\end\\. It may have been cut short")


def _weight(field: str, line: int, most: float) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not value <= most:
        raise _fault(line, f"{field[:20]!r} is not a base-10 logarithm of at most {most:.0f}")
    return value * math.log(10) if value > _NEVER else -math.inf


def _fault(line: int, problem: str) -> GrammarError:
    return GrammarError(f"ARPA line {line}: {problem}.")
