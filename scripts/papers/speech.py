"""The speech for the experiments. Each piece is decoded, or cut at model-labelled times, once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import soundfile

from engine.arrays import Seconds
from engine.errors import AudioError
from engine.evaluation.outcomes import grouped
from engine.frontend.audio import Audio
from engine.training.corpus import Utterance, read_corpora
from engine.training.cutting import runs_of
from engine.training.recipe import Cut
from scripts.papers.lab import Lab, Rows, shipped
from scripts.tasks import SPEECH, grammar_of, rows_of

type Span = tuple[Seconds, Seconds, str]

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh")
ADULT_FROM = 16

_WORDS_A_SPEAKER = 16  # about what child-words has
_SHORTEST_WORD: Seconds = 0.3
_MARGIN: Seconds = 0.03


def training(corpus: str) -> list[Utterance]:
    return read_corpora([SPEECH / "train" / f"{corpus}.csv"])


def scored(lab: Lab, task: str) -> list[Utterance]:
    return [row for row in rows_of(task, lab.split) if row.role != "enrol"]


def aged(rows: Rows, least: float, most: float = 120) -> list[Utterance]:
    return [row for row in rows if row.age is not None and least <= row.age <= most]


def each_speaker(rows: Rows, part: slice) -> list[Utterance]:
    return [row for own in grouped(rows, lambda row: row.speaker).values() for row in own[part]]


def learners(lab: Lab) -> tuple[list[Utterance], list[Utterance]]:
    """The children and the adults of speechocean's training part, who were recorded alike."""
    rows = whole(lab, "learners", training("speechocean"))
    return aged(rows, 0, ADULT_FROM - 1), aged(rows, ADULT_FROM)


def whole(lab: Lab, name: str, rows: Rows) -> list[Utterance]:
    return _stored(lab, name, rows, lambda row, audio: [(0, audio.duration, row.text)])


def digits(lab: Lab, name: str, rows: Rows) -> list[Utterance]:
    """Digit strings as they are, and the runs of digits in other sentences."""

    def spans(row: Utterance, audio: Audio) -> Iterable[Span]:
        if set(row.text.split()) <= set(DIGITS):
            return [(0, audio.duration, row.text)]
        return runs_of(shipped().align(audio, row.text, model="en-fast"), DIGITS, Cut(DIGITS))

    return _stored(lab, name, [row for row in rows if set(row.text.split()) & set(DIGITS)], spans)


def adult_digits(lab: Lab) -> list[Utterance]:
    """From an4's training speakers, but for those who stand in for its `dev`."""
    held_back = {row.speaker for row in rows_of("an4", "dev")}
    return digits(lab, "adult digits", [row for row in training("an4") if row.speaker not in held_back])


def scored_adult_digits(lab: Lab) -> list[Utterance]:
    return digits(lab, "scored adult digits", scored(lab, "an4"))


def words(lab: Lab, generation: str) -> list[Utterance]:
    """Isolated words of the 500: child-words, or the like cut from the others' reading."""
    if generation == "child":
        return whole(lab, "child words", scored(lab, "child-words"))
    vocabulary = set(grammar_of("child-words").phrases or ())

    def spans(row: Utterance, audio: Audio) -> Iterator[Span]:
        for word in shipped().align(audio, row.text, model="en-fast").words:
            if word.word in vocabulary and word.end - word.start >= _SHORTEST_WORD:
                yield max(0, word.start - _MARGIN), word.end + _MARGIN, word.word

    sentences = each_speaker(scored(lab, f"{generation}-reading"), slice(10))
    return each_speaker(_stored(lab, f"{generation} words", sentences, spans), slice(_WORDS_A_SPEAKER))


def _stored(lab: Lab, name: str, rows: Rows, spans: Callable[[Utterance, Audio], Iterable[Span]]) -> list[Utterance]:
    """A WAV file for each span. A row that will not align gives none."""

    def pieces() -> Iterator[Utterance]:
        (folder := lab.folder / "audio" / name.replace(" ", "-")).mkdir(parents=True, exist_ok=True)
        for row in rows:
            audio = row.load()
            try:
                found = list(spans(row, audio))
            except AudioError:
                continue
            for number, (start, end, text) in enumerate(found):
                path = folder / f"{row.audio.stem}-{number}.wav"
                soundfile.write(path, audio.samples[round(start * audio.rate) : round(end * audio.rate)], audio.rate)
                yield replace(row, id=path.stem, audio=path, text=text, start=None, end=None)

    return lab.keep(name, rows, list[Utterance], lambda: list(pieces()))
