"""Frozen dataclasses of arrays as safetensors: the form of models and of training's checkpoints.

A tensor's name is the path of fields that leads to it, such as `tying.table`. Whatever is not an array is JSON.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from engine.arrays import Floats, Ints

type Tensors = dict[str, Any]

_NARROWED = "int32 in 16 bits"
_adapter, _hints = cache(TypeAdapter), cache(get_type_hints)  # making these is most of the work of loading a model


def flatten(value: Any, tensors: Tensors, path: str = "") -> Any:
    """Put the arrays of `value` into `tensors`, and give the rest as JSON's types."""
    if isinstance(value, np.ndarray):
        narrow = value.dtype == np.int32 and np.array_equal(value, value.astype(np.int16))
        tensors[path.rstrip(".")] = np.ascontiguousarray(value, np.int16 if narrow else None)
        return _NARROWED if narrow else "tensor"
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {name: flatten(part, tensors, f"{path}{name}.") for name, part in value.items()}
    return value


def unflatten(kind: Any, outline: Any, tensors: Tensors, path: str = "") -> Any:
    """The inverse of `flatten`, for a value of type `kind`. A misfit raises KeyError, TypeError or ValueError."""
    if kind in (Floats, Ints):
        tensor = tensors[path.rstrip(".")]
        return tensor.astype(np.int32) if outline == _NARROWED else tensor
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{name: unflatten(hints[name], part, tensors, f"{path}{name}.") for name, part in outline.items()})
    if get_origin(kind) is Mapping:
        return {name: unflatten(get_args(kind)[1], part, tensors, f"{path}{name}.") for name, part in outline.items()}
    if type(None) in get_args(kind):
        return None if outline is None else unflatten(get_args(kind)[0], outline, tensors, path)
    return _adapter(kind).validate_python(outline)
