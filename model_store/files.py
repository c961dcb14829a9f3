"""A model's folder: `model.json`, `parameters.safetensors`, and `lexicon.txt` unless the words are English."""

import hashlib
import json
from pathlib import Path

import numpy as np
import safetensors.numpy

from engine.errors import InputError, ModelError
from engine.language.lexicon import Lexicon, read_lexicon, write_lexicon
from engine.model import Model, Parameters
from model_store.english import english_lexicon
from model_store.tensors import Tensors, flatten, unflatten

FORMAT = 3
SHIPPED = Path(__file__).parent
MANIFEST, _TENSORS, _LEXICON = "model.json", "parameters.safetensors", "lexicon.txt"
_TYPES = {"F64": "<f8", "F32": "<f4", "I64": "<i8", "I32": "<i4", "I16": "<i2", "U8": "u1"}


def shipped_folders() -> dict[str, Path]:
    """Each shipped model's folder, by name."""
    return {file.parent.name: file.parent for file in sorted(SHIPPED.glob(f"*/{MANIFEST}"))}


def write_model(folder: Path, description: str, lexicon: Lexicon, parameters: Parameters) -> None:
    """The manifest goes last and holds the other files' checksums, so half a model never loads."""
    folder.mkdir(parents=True, exist_ok=True)
    tensors: Tensors = {}
    outline = flatten(parameters, tensors)
    (folder / _TENSORS).unlink(missing_ok=True)  # a process that has it mapped keeps the old one
    (folder / _TENSORS).write_bytes(safetensors.numpy.save(tensors))
    names = [_TENSORS]
    if lexicon is not english_lexicon():
        write_lexicon(lexicon, folder / _LEXICON)
        names.append(_LEXICON)
    checksums = {name: _checksum(folder / name) for name in names}
    manifest = {"format": FORMAT, "description": description, "sha256": checksums, "parameters": outline}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_model(folder: Path) -> Model:
    """The model takes the folder's name."""
    name = folder.resolve().name
    try:
        return _read(folder, name)
    except ModelError as error:
        raise ModelError(f"The model {name!r} in {folder} {error}") from None
    except (
        OSError,
        safetensors.SafetensorError,
        InputError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ModelError(f"The model {name!r} in {folder} is damaged ({cause}). Copy or train it again.") from error


def _read(folder: Path, name: str) -> Model:
    text = (folder / MANIFEST).read_bytes()
    manifest = json.loads(text)
    if manifest["format"] > FORMAT:
        raise ModelError(f"has format {manifest['format']}, and this release reads up to {FORMAT}. Upgrade allears.")
    files = [file for file in (_TENSORS, _LEXICON) if file == _TENSORS or file in manifest["sha256"]]
    for file in files:
        if _checksum(folder / file) != manifest["sha256"][file]:
            raise ModelError(f"is damaged: {file} does not match its checksum. Copy or train it again.")
    # A user may copy over a model of their own while it is served, which a mapped file would not survive.
    load = _mapped if folder.parent == SHIPPED else safetensors.numpy.load_file
    parameters = unflatten(Parameters, manifest["parameters"], load(folder / _TENSORS))
    lexicon = read_lexicon(folder / _LEXICON) if _LEXICON in files else english_lexicon()
    return Model(name, str(manifest["description"]), lexicon, parameters, hashlib.sha256(text).hexdigest()[:16])


def _mapped(path: Path) -> Tensors:
    """Views of a safetensors file, so that the routes which are never taken cost no memory."""
    content = np.asarray(np.memmap(path, mode="c"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name: content[start:][slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
    }


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
