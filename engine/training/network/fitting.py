"""Fine-tuning by cross-entropy, against alignments and a teacher, and then by MMI. It uses a GPU where there is one."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from engine.training.network.examples import GAP, STEPS, Examples
from engine.training.network.sequence import Paths
from engine.training.network.settings import Course
from engine.training.network.transformer import Network

_MIXED = 4  # shards whose rows are shuffled together
_COUNTED = 48  # shards, for the bigram of states
_WARM_UP = 0.06  # of the run
_SAVE_SECONDS = 120
_DECAY = 0.05
_TAUGHT = 0.8  # the teacher's share of each target, where there is one
_SEQUENCE = 3.0  # the weight of MMI against cross-entropy
_NORMALISING = 0.02  # holds each softmax's total near 1, so that recognition can use the logits as they are


def fit(
    network: Network,
    shards: Sequence[Path],
    course: Course,
    checkpoint: Path,
    teacher: Network | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> Network:
    """One pass over `shards`, which may repeat. Gives the running average of the weights. Resumes from `checkpoint`."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    network, teacher = network.to(device), teacher and teacher.to(device)
    network.transformer.freeze(course.frozen)
    average = copy.deepcopy(network).requires_grad_(False)
    optimiser = _optimiser(network, course)
    anchors = [
        (weight.data, weight.data.clone())
        for name, weight in network.named_parameters()
        if course.anchor and weight.requires_grad and not _is_new(name)
    ]
    done = _restore(checkpoint, network, average, optimiser) if checkpoint.exists() else 0
    paths = Paths.counted(shards[:_COUNTED], len(network.parents), device) if course.sequence else None
    advance(done)
    saved = time.monotonic()
    for first in range(done, len(shards), _MIXED):
        torch.manual_seed(first)
        group = shards[first : first + _MIXED]
        batches = list(_batches(group, course.rows, device))
        for number, (bands, states) in enumerate(batches):
            progress = (first + len(group) * (number + 1) / len(batches)) / len(shards)
            for weights in optimiser.param_groups:
                weights["lr"] = course.rate * weights["pace"] * _pace(progress)
            with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
                loss = _loss(network, teacher, bands, states, course, paths if progress > 1 - course.sequence else None)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            for weight, anchor in anchors:
                weight.lerp_(anchor, course.anchor * course.rate * _pace(progress))
            share = min(1.0, 12 * len(group) / len(batches) / len(shards) / progress)  # about the last twelfth
            torch._foreach_lerp_([*average.parameters()], [weight.data for weight in network.parameters()], share)
        advance(len(group))
        if time.monotonic() - saved > _SAVE_SECONDS or first + _MIXED >= len(shards):
            _save(checkpoint, first + len(group), network, average, optimiser)
            saved = time.monotonic()
    return average


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" or (device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


def _pace(progress: float) -> float:
    return min(progress / _WARM_UP, 0.52 + 0.48 * math.cos(math.pi * progress))


def _is_new(name: str) -> bool:
    return not name.startswith("transformer.") or name.startswith("transformer.exit")


def _optimiser(network: Network, course: Course) -> torch.optim.AdamW:
    """The last layers are new, and learn faster. The one that pairs steps has no norm, and learns slower."""
    groups: dict[tuple[float, bool], list[Tensor]] = {}
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            pace = max(1, 2e-3 / course.rate) if _is_new(name) else 0.2 if name.startswith("transformer.pairs") else 1
            groups.setdefault((pace, weight.ndim > 1), []).append(weight)
    settings = [
        {"params": weights, "pace": pace, "weight_decay": _DECAY * matrix} for (pace, matrix), weights in groups.items()
    ]
    return torch.optim.AdamW(settings, betas=(0.9, 0.98), fused=True)


def _batches(shards: Sequence[Path], rows: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    examples = [Examples.read(shard) for shard in shards]
    bands = torch.cat([torch.from_numpy(each.bands).to(device) for each in examples])
    states = torch.from_numpy(np.concatenate([each.states for each in examples])).to(device)
    order = torch.randperm(len(bands), device=device)
    for chosen in order[: max(rows, len(order) // rows * rows)].split(rows):
        yield bands[chosen] / STEPS - 1, states[chosen].long()


def _loss(
    network: Network, teacher: Network | None, bands: Tensor, states: Tensor, course: Course, paths: Paths | None
) -> Tensor:
    real, right = states != GAP, states.clamp(min=0)
    outputs = network(_masked(bands, course.masks), real, course.dropout)
    with torch.no_grad():
        lessons = teacher(bands, real) if teacher else (None, None)
    total = _SEQUENCE * paths.loss(outputs[0], states) if paths else torch.zeros((), device=bands.device)
    for logits, lesson, target, weight in zip(outputs, lessons, (right, network.parents[right]), (1, 0.3), strict=True):
        logs = functional.log_softmax(logits, -1, dtype=torch.float32)
        surprise = -logs.gather(-1, target[..., None])[..., 0]
        normaliser = logits.gather(-1, target[..., None])[..., 0] + surprise
        if lesson is not None:
            surprise = surprise.lerp(-(lesson.softmax(-1, dtype=torch.float32) * logs).sum(-1), _TAUGHT)
        total = total + ((weight * surprise + _NORMALISING * normaliser**2) * real).mean()
    return total


def _masked(bands: Tensor, masks: int) -> Tensor:
    """SpecAugment. Masks in time are shorter than a phone or two, or the network would learn to guess the texts."""
    rows, frames, width = bands.shape

    def spans(size: int, count: int, longest: int) -> Tensor:
        starts, lengths = torch.rand(2, rows, count, 1, device=bands.device)
        offsets = torch.arange(size, device=bands.device) - starts * size
        return ((offsets >= 0) & (offsets < lengths * longest)).any(1)

    hidden = spans(width, masks, 16)[:, None, :] | spans(frames, masks * frames // 200, 12)[:, :, None]
    return bands.masked_fill(hidden, 0)


def _save(path: Path, done: int, network: Network, average: Network, optimiser: torch.optim.AdamW) -> None:
    parts = {"network": network.state_dict(), "average": average.state_dict()} | optimiser.state_dict()["state"]
    tensors = {f"{part}/{name}": tensor.contiguous() for part in parts for name, tensor in parts[part].items()}
    safetensors.torch.save_file(tensors | {"run/done": torch.tensor(done)}, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)


def _restore(path: Path, network: Network, average: Network, optimiser: torch.optim.AdamW) -> int:
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in safetensors.torch.load_file(path).items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = tensor
    network.load_state_dict(parts["network"])
    average.load_state_dict(parts["average"])
    state = {int(part): tensors for part, tensors in parts.items() if part.isdigit()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(parts["run"]["done"])
