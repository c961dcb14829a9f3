"""Small recipes, and how well what they make hears new voices."""

import numpy as np

from engine.language.grammar import GrammarSpec
from engine.recognizer import Recognizer
from engine.training.recipe import make_recipe
from engine.training.trainer import train
from model_store.files import read_model
from tests.synthetic import make_sentences, make_voices, say_text

EVERYTHING = {
    "augmentation": {"copies": 1, "telephone": 0.1},
    "bottleneck": {"epochs": 6, "width": 64, "layers": 2, "outputs": 16},
    "mmi": {"rounds": 1},
    "voices": {"auto": "cluster+vtln", "clusters": 2, "genders": True},
}
PLAIN = {"features": {"lda": 0}, "voices": {"vtln": False, "generations": False, "clusters": 0}}


def trained(manifest, out, settings, **options):
    """The model and the report."""
    report = train([manifest], out, recipe=None if settings is None else make_recipe(settings), **options)
    return read_model(out), report


def results(model, lexicon, *, count=12, recognizer=None, **options):
    """(text, result) for new strings from new voices, heard with a loop of the lexicon's words."""
    recognizer, rng = recognizer or Recognizer({model.name: model}), np.random.default_rng(1)
    task = recognizer.compile(GrammarSpec(words=list(lexicon)))
    for text, voice in zip(make_sentences(lexicon, count, seed=1), make_voices(count, seed=1), strict=True):
        audio, _ = say_text(text, lexicon, voice, rng)
        yield text, recognizer.recognize(audio, task, model=model.name, min_confidence=0, **options)


def share_right(model, lexicon, **options):
    return np.mean([result.text == text for text, result in results(model, lexicon, **options)])
