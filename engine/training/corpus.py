"""Recordings with their texts and speakers, read and checked before anything is trained or scored."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from engine.arrays import Seconds
from engine.errors import CorpusError, InputError
from engine.frontend.audio import MAX_SECONDS, Audio, audio_duration, read_audio
from engine.language.lexicon import Lexicon
from engine.results import Generation
from engine.training import fields
from engine.training.kaldi import read_kaldi
from engine.training.manifest import Row, read_manifest

_OVERSHOOT: Seconds = 0.1  # by which rounding may put a segment's end past its file's


@dataclass(frozen=True)
class Utterance:
    """An empty `text` means that there is no speech. `start` and `end` mark a segment of a longer recording."""

    id: str
    audio: Path
    text: str
    speaker: str
    age: float | None = None
    gender: Literal["m", "f"] | None = None
    generation: Generation | None = None  # only where the corpus states it
    height_cm: float | None = None
    role: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    corpus: str = ""
    origin: str = ""  # "file.csv:12"

    def load(self) -> Audio:
        try:
            return read_audio(self.audio, self.start, self.end)
        except InputError as error:
            raise CorpusError(f"{self.origin}: {self.audio}: {error}") from error


def read_corpora(
    paths: Iterable[Path], *, lexicon: Lexicon | Callable[[Sequence[Utterance]], Lexicon] | None = None
) -> list[Utterance]:
    """Read manifests and Kaldi data directories.

    Where a row cannot be read, the CorpusError also has all that `check_corpus` would find with `lexicon`,
    or with the one that it picks for the rows, so that one round of mending is enough. Otherwise no audio is opened.
    """
    faults: list[str] = []
    utterances: list[Utterance] = []
    for path in {Path(path).resolve(): Path(path) for path in paths}.values():
        try:
            utterances += _read_corpus(path, faults)
        except CorpusError as error:
            faults.append(str(error))
    if faults:
        raise _refusal([*faults, *_content_faults(utterances, lexicon(utterances) if callable(lexicon) else lexicon)])
    return list(_with_unique_ids(utterances))


def check_corpus(utterances: Sequence[Utterance], lexicon: Lexicon | None) -> None:
    """Raise a CorpusError that names every row whose audio or words are unusable. No audio is decoded."""
    if faults := list(_content_faults(utterances, lexicon)):
        raise _refusal(faults)


def _refusal(faults: list[str]) -> CorpusError:
    count = "1 fault" if len(faults) == 1 else f"{len(faults):,} faults"
    return CorpusError("\n  ".join([f"The corpus has {count}:", *faults]))


def _read_corpus(path: Path, faults: list[str]) -> list[Utterance]:
    known = len(faults)
    rows = read_kaldi(path, faults) if path.is_dir() else read_manifest(path, faults)
    if not rows and len(faults) == known:
        raise CorpusError(f"{path}: there are no rows. Add one for each recording.")
    corpus = path.resolve().name if path.is_dir() else path.stem
    utterances = []
    seen: dict[object, str] = {}
    for row in rows:
        if not row.cells.get("audio"):
            faults.append(f"{row.origin}: the row names no audio file. Name one, or remove the row.")
            continue
        utterances.append(utterance := _utterance(row, corpus, faults))
        name = row.cells.get("id")
        speech = utterance.audio, utterance.start, utterance.end, utterance.speaker, utterance.role
        if (first := seen.setdefault(name or speech, row.origin)) != row.origin:
            what = f"the id {name!r}" if name else f"the recording {utterance.audio.name}"
            faults.append(f"{row.origin}: {what} is also at {first}. Keep one of them.")
    return utterances


def _utterance(row: Row, corpus: str, faults: list[str]) -> Utterance:
    """A cell that cannot be read is added to `faults` and taken as empty, so that the rest is still checked."""

    def read[T](column: str, parse: Callable[[str], T | None]) -> T | None:
        try:
            return parse(cell) if (cell := row.cells.get(column)) else None
        except CorpusError as error:
            faults.append(f"{row.origin}: {error}")
            return None

    audio = fields.audio_path(row.cells["audio"], row.folders)
    start, end = read("start", fields.seconds), read("end", fields.seconds)
    if start is not None and end is None and (duration := read("duration", fields.seconds)) is not None:
        end = start + duration
    return Utterance(
        id=f"{corpus}/{row.cells.get('id') or audio.stem}",
        audio=audio,
        text=" ".join(row.cells.get("text", "").split()),
        speaker=row.cells.get("speaker", ""),
        age=read("age", fields.age),
        gender=read("gender", fields.gender),
        generation=read("generation", fields.generation),
        height_cm=read("height_cm", fields.height_cm),
        role=read("role", str.casefold),
        start=start,
        end=end,
        corpus=corpus,
        origin=row.origin,
    )


def _with_unique_ids(utterances: list[Utterance]) -> Iterator[Utterance]:
    """Files in different folders, and corpora too, may share a name. A row with no speaker is its own."""
    taken: set[str] = set()
    repeats = Counter[str]()
    for utterance in utterances:
        name = utterance.id
        while name in taken:
            repeats[utterance.id] += 1
            name = f"{utterance.id}~{repeats[utterance.id] + 1}"
        taken.add(name)
        yield replace(utterance, id=name, speaker=utterance.speaker or name)


def _content_faults(utterances: Sequence[Utterance], lexicon: Lexicon | None) -> Iterator[str]:
    measure = cache(_duration_or_fault)
    can_say = cache(_can_say)
    for utterance in utterances:
        duration = measure(utterance.audio)
        if fault := duration if isinstance(duration, str) else _segment_fault(utterance, duration):
            yield f"{utterance.origin}: {fault}"
        if lexicon and utterance.text and (fault := _text_fault(utterance.text, lexicon, can_say)):
            yield f"{utterance.origin}: {fault}"


def _duration_or_fault(path: Path) -> Seconds | str:
    try:
        return audio_duration(path)
    except InputError as error:
        return f"{path}: {error}"


def _segment_fault(utterance: Utterance, duration: Seconds) -> str | None:
    start, end = utterance.start or 0, duration if utterance.end is None else utterance.end
    if start >= duration or end > duration + _OVERSHOOT:
        return (
            f"the segment from {start:g} to {end:g} s is outside {utterance.audio.name}, "
            f"which lasts {duration:.2f} s. Give its times in seconds."
        )
    if end <= start:
        return f"the segment ends at {end:g} s, which is not after its start at {start:g} s. Mend its times."
    if end - start > MAX_SECONDS:
        return f"the speech lasts {end - start:.0f} s, and the limit is {MAX_SECONDS:g}. Split it by `start` and `end`."
    return None


def _text_fault(text: str, lexicon: Lexicon, can_say: Callable[[Lexicon, str], bool]) -> str | None:
    try:
        words = lexicon.words(text)
    except InputError as error:
        return str(error)
    if not words:
        return f"the text {text!r} has no words. Write what is said, or leave it empty for noise."
    if unknown := [repr(word) for word in dict.fromkeys(words) if not can_say(lexicon, word)]:
        return f"there is no pronunciation for {', '.join(unknown)}. Mend the text, or add to the lexicon."
    return None


def _can_say(lexicon: Lexicon, word: str) -> bool:
    try:
        return bool(lexicon.pronounce(word))
    except InputError:
        return False
