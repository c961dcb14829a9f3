"""Cutting runs of some words out of a corpus's sentences, at the times that a model gives them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, groupby

from engine import transcription
from engine.arrays import Seconds
from engine.errors import AudioError, CorpusError
from engine.frontend.spectrum import spectrum_of
from engine.hearing import Hearing
from engine.model import Model
from engine.results import Alignment
from engine.training.corpus import Utterance
from engine.training.recipe import Cut
from engine.training.workshop import Workshop

type _Run = tuple[int, Seconds, Seconds, str]  # row, start, end, text; with no text, the row would not align

_BATCH = 8


@dataclass(frozen=True)
class _Runs:
    runs: list[_Run]


def cut_words(
    shop: Workshop, utterances: Sequence[Utterance], cut: Cut, model: Model
) -> tuple[list[Utterance], list[str]]:
    """The runs, and the origins of the rows that would not align. Noise and rows with no other words stay whole."""
    words = set(words_of(cut, model))
    said = [set(model.lexicon.words(utterance.text)) for utterance in utterances]
    mixed = [(row, utterances[row]) for row, own in enumerate(said) if own & words and own - words]
    job, batches = partial(_cut, model, words, cut), list(batched(mixed, _BATCH, strict=False))
    found = shop.keep("cuts", _Runs, lambda: _Runs(shop.total("cuts", job, batches) if mixed else []))
    kept = [utterance for utterance, own in zip(utterances, said, strict=True) if own <= words]
    for row, start, end, text in (run for run in found.runs if run[-1]):
        whole = utterances[row]
        offset = whole.start or 0
        kept.append(replace(whole, id=f"{whole.id}@{start:.2f}", text=text, start=offset + start, end=offset + end))
    if not any(utterance.text for utterance in kept):
        raise CorpusError("The corpus has none of the words in the recipe's `cut`. Name words that are in its texts.")
    return kept, [utterances[row].origin for row, *_, text in found.runs if not text]


def words_of(cut: Cut, model: Model) -> list[str]:
    return model.lexicon.words(" ".join(cut.words))


def runs_of(alignment: Alignment, words: Collection[str], cut: Cut) -> Iterator[tuple[Seconds, Seconds, str]]:
    """Each run's start, end and text. It takes in its pauses, and nothing of the words beyond them."""
    said = alignment.words
    before, after = [0.0, *(word.end for word in said)], [*(word.start for word in said), alignment.duration]
    for wanted, group in groupby(range(len(said)), lambda place: said[place].word in words):
        run = list(group)
        start, end = said[run[0]].start, said[run[-1]].end
        if wanted and end - start >= cut.shortest * len(run):
            text = " ".join(said[place].word for place in run)
            yield max(before[run[0]], start - cut.pause), min(after[run[-1] + 1], end + cut.pause), text


def _cut(model: Model, words: set[str], cut: Cut, batch: Sequence[tuple[int, Utterance]]) -> list[_Run]:
    runs: list[_Run] = []
    for row, utterance in batch:
        audio = utterance.load()
        hearing = Hearing.routed(model, spectrum_of(audio, model.parameters.front_end.analysis))
        try:
            alignment = transcription.align(hearing, model.lexicon.words(utterance.text), audio.duration)
        except AudioError:
            runs.append((row, 0.0, 0.0, ""))
            continue
        runs += [(row, *run) for run in runs_of(alignment, words, cut)]
    return runs
