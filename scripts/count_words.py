"""Rebuild the list of common English words from the texts of ../shared/speech/train.

python -m scripts.count_words
"""

from collections import Counter

from engine.training.corpus import read_corpora
from model_store.english import COMMON, english_lexicon
from scripts.tasks import SPEECH

CORPORA = ("librispeech", "speechocean", "crema", "commands")  # AN4 is mostly letters

if __name__ == "__main__":
    texts = {(name, row.text) for name in CORPORA for row in read_corpora([SPEECH / "train" / f"{name}.csv"])}
    counts = Counter(word for _, text in texts for word in text.split() if english_lexicon().lookup(word))
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    COMMON.write_text("".join(f"{word}\t{count}\n" for word, count in ranked if count > 1), "ascii")
