"""The project's samples, and small models with a speaker whom they hear badly."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.adaptation.speaker import Recording
from engine.language.grammar import GrammarSpec
from engine.recognizer import Recognizer
from engine.training.corpus import read_corpora
from tests.synthetic import ENGLISH_DIGITS, Voice, make_sentences, make_voices, say_text, write_corpus
from tests.training.trained import PLAIN, trained

RECIPES = {
    "routed": {"voices": {"auto": "generation+vtln", "clusters": 0}},
    "words": PLAIN | {"units": {"kind": "words"}},
}
ACCENTED = Voice(150, 1.05, 30, "m", accent=(1.25, 0.8, 1.1), name="accented")


@cache
def samples():
    """Three sentences from one speaker, each as (audio, text)."""
    rows = read_corpora([Path(__file__).parents[2] / "samples/samples.csv"])
    return [(row.load(), row.text) for row in rows if row.role == "enrol"]


@cache
def small(name):
    """A recogniser of digits with the one model `name`."""
    with TemporaryDirectory() as folder:
        sentences = make_sentences(ENGLISH_DIGITS, 8, lengths=(1, 3))
        corpus = write_corpus(folder, ENGLISH_DIGITS, sentences, make_voices(9))
        return Recognizer({name: trained(corpus, Path(folder) / name, RECIPES[name], jobs=1)[0]})


def recordings(voice, count, seed=0):
    rng, texts = np.random.default_rng(seed), make_sentences(ENGLISH_DIGITS, count, seed, lengths=(4, 4))
    return [Recording(say_text(text, ENGLISH_DIGITS, voice, rng)[0], text, True, 2.0) for text in texts]


def fit(recognizer, model, voice, speaker=None):
    """The share of new strings that are heard right, and their log-likelihood a frame."""
    task, right, fits = recognizer.compile(GrammarSpec(words=list(ENGLISH_DIGITS))), [], []
    for new in recordings(voice, 8, seed=9):
        right.append(
            recognizer.recognize(new.audio, task, model=model, speaker=speaker, min_confidence=0).text == new.text
        )
        hearing = recognizer.hear(new.audio, recognizer.models[model], speaker=speaker)
        fits.append(hearing.align(new.text.split()).lattice.best.fits.mean())
    return np.mean(right), np.mean(fits)
