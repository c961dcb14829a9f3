"""Lattice-free MMI: the aligned states against every path through a bigram of tied states (Xiong et al., 2016)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from engine.training.network.examples import GAP, Examples, discounts_of, state_counts

_SCALE = 0.25
"""Of the scores, against the bigram."""

_CHUNK = 128  # frames. A row's chunks are searched side by side, which is far quicker than one long search
_TOLERANCE = 4  # frames by which a boundary may move
_LEAK = 1e-3  # the chance of going on to a state at random


@dataclass(frozen=True, eq=False)
class Paths:
    leaving: Tensor  # sparse (states, states): 1 for staying, and else the chance of each state on leaving this one
    entering: Tensor  # its transpose
    discounts: Tensor  # (states,) what recognition takes off each logit

    @classmethod
    def counted(cls, shards: Sequence[Path], states: int, device: torch.device) -> Self:
        pairs = np.zeros((states, states), np.float32)
        labels = [Examples.read(shard).states for shard in shards]
        for each in labels:
            before, after = each[:, :-1], each[:, 1:]
            moved = (before != after) & (before != GAP) & (after != GAP)
            np.add.at(pairs, (before[moved], after[moved]), 1)
        moves = torch.tensor(pairs / np.maximum(pairs.sum(axis=1, keepdims=True), 1)) + torch.eye(states)
        discounts = torch.tensor(discounts_of(state_counts(labels, states))).float()
        with warnings.catch_warnings(action="ignore"):  # that this layout is in beta; it is three times as fast
            return cls(*(each.to(device) for each in (moves.to_sparse_csr(), moves.T.to_sparse_csr(), discounts)))

    def loss(self, logits: Tensor, states: Tensor) -> Tensor:
        """Only its gradient means anything. That is MMI's, divided by `_SCALE` to be the size of cross-entropy's."""
        with torch.no_grad(), torch.autocast(logits.device.type, enabled=False):
            real = (states != GAP)[..., None]
            chances = ((logits.float() - self.discounts) * _SCALE * real).softmax(-1)
            near = functional.pad(states, (_TOLERANCE, _TOLERANCE), value=GAP).unfold(1, 2 * _TOLERANCE + 1, 1)
            near = torch.where(near == GAP, states[..., None].clamp(min=0), near)
            allowed = torch.zeros_like(chances, dtype=torch.bool).scatter_(2, near, True) | ~real
            slopes = (self.posteriors(chances) - self.posteriors(chances * allowed)) * real
        return (slopes * logits).sum() / states.numel()

    def posteriors(self, chances: Tensor) -> Tensor:
        """Of each state in each frame, from its likelihood there. Both are (rows, frames, states)."""
        frames = chances.reshape(-1, min(_CHUNK, chances.shape[1]), chances.shape[2]).permute(1, 2, 0).contiguous()
        found, message = torch.empty_like(frames), torch.ones_like(frames[0])
        for time, frame in enumerate(frames):
            message = _step(self.entering, torch.mul(message, frame, out=found[time]))
        message = torch.ones_like(message)
        for time in reversed(range(len(frames))):
            found[time] *= message
            message = _step(self.leaving, message * frames[time])
        return (found / found.sum(1, keepdim=True)).permute(2, 0, 1).reshape(chances.shape)


def _step(moves: Tensor, weights: Tensor) -> Tensor:
    return moves @ (weights / weights.sum(0)) + _LEAK / len(weights)
