"""Recordings with their texts and speakers."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from engine.arrays import Seconds
from engine.errors import CorpusError
from engine.frontend.audio import Audio, decode_audio
from engine.results import Generation


@dataclass(frozen=True)
class Utterance:
    id: str
    audio: Path
    text: str
    speaker: str
    age: float | None = None
    gender: Literal["m", "f"] | None = None
    generation: Generation | None = None
    height_cm: float | None = None
    role: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    corpus: str = ""
    origin: str = ""

    def load(self) -> Audio:
        return decode_audio(self.audio.read_bytes())


def read_corpora(paths: Iterable[Path]) -> list[Utterance]:
    utterances = []
    for path in map(Path, paths):
        with path.open(encoding="utf-8-sig", newline="") as file:
            for line, row in enumerate(csv.DictReader(file), 2):
                utterances.append(
                    Utterance(
                        f"{path.stem}/{Path(row['audio']).stem}",
                        (path.parent / row["audio"]).resolve(),
                        row["text"],
                        row["speaker"],
                        float(row["age"]) if row.get("age") else None,
                        {"m": "m", "f": "f"}.get(row.get("gender", "")),
                        role=row.get("role") or None,
                        corpus=path.stem,
                        origin=f"{path.name}:{line}",
                    )
                )
    return utterances


def check_corpus(utterances: Sequence[Utterance], lexicon: Any) -> None:
    if faults := [f"{u.origin}: there is no file {u.audio}" for u in utterances if not u.audio.is_file()]:
        raise CorpusError("\n".join(faults))
