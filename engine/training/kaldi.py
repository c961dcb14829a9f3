"""Kaldi data directories."""

import unicodedata
from pathlib import Path

from engine.errors import CorpusError
from engine.training.manifest import Row, read_text

type _Table = dict[str, tuple[str, str]]  # a line's key → the rest of the line, and its origin


def read_kaldi(folder: Path, faults: list[str]) -> list[Row]:
    """Adds to `faults` the utterances that the files disagree on. A command in wav.scp is never run."""
    if not (folder / "wav.scp").is_file():
        raise CorpusError(f"{folder}: there is no wav.scp here. Give a Kaldi data directory, or a CSV or TSV file.")
    recordings, texts = (_read_table(folder / name, faults) for name in ("wav.scp", "text"))
    segments, speakers, genders, ages = (
        _read_table(folder / name, faults) if (folder / name).exists() else {}
        for name in ("segments", "utt2spk", "spk2gender", "spk2age")
    )
    commands = {key for key, (audio, _) in recordings.items() if audio.endswith("|") or audio == "-"}
    faults.extend(
        f"{origin}: {key!r} is a command, and commands are never run. Save its output as a file, and name that."
        for key, (_, origin) in recordings.items()
        if key in commands
    )
    faults.extend(
        f"{origin}: {key!r} has no line in `text`. Add one; the id alone means no speech."
        for key, (_, origin) in (segments or recordings).items()
        if key not in texts
    )
    # Kaldi's paths are relative to the recipe, which is usually two folders up from data/train.
    folders = (folder, *folder.resolve().parents[:3], Path.cwd())
    rows = []
    for key, (text, origin) in texts.items():
        place = segments[key][0].split() if key in segments else [key, "", ""]
        if segments and key not in segments:
            faults.append(f"{origin}: {key!r} has no line in `segments`. Add one, or remove the text.")
        elif len(place) != 3:
            faults.append(f"{segments[key][1]}: write the line as `utterance recording start end`.")
        elif place[0] not in recordings:
            faults.append(f"{origin}: the recording {place[0]!r} has no line in `wav.scp`. Add one.")
        elif speakers and key not in speakers:
            faults.append(f"{origin}: {key!r} has no line in `utt2spk`. Add one.")
        elif place[0] not in commands:
            speaker = _value(speakers, key)
            cells = {"id": key, "audio": _value(recordings, place[0]), "text": text, "speaker": speaker}
            cells |= {"start": place[1], "end": "" if place[2].rstrip(".0") == "-1" else place[2]}
            cells |= {"gender": _value(genders, speaker or key), "age": _value(ages, speaker or key)}
            rows.append(Row(origin, cells, folders))
    return rows


def _value(table: _Table, key: str) -> str:
    return table[key][0] if key in table else ""


def _read_table(path: Path, faults: list[str]) -> _Table:
    table: _Table = {}
    for number, line in enumerate(unicodedata.normalize("NFC", read_text(path)).split("\n"), 1):
        if parts := line.strip().split(maxsplit=1):
            origin = f"{path.absolute().parent.name}/{path.name}:{number}"
            if parts[0] in table:
                faults.append(f"{origin}: the id {parts[0]!r} is also at {table[parts[0]][1]}. Keep one of them.")
            else:
                table[parts[0]] = "".join(parts[1:]), origin
    return table
