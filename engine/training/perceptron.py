"""Training the bottleneck: Muon and Adam on the cross-entropy of each frame's tied state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from engine.acoustics.tying import SILENCE, UNIT, Tying
from engine.arrays import Floats, Ints, vector_kernel
from engine.frontend.bottleneck import TAPS, Bottleneck
from engine.frontend.cepstra import cosines
from engine.frontend.neighbours import neighbourhoods
from engine.frontend.spectrum import Analysis
from engine.training.shards import Speech

_LARGEST_BATCH = 4096
_FEWEST_STEPS = 100  # in a pass, so a small corpus gets small batches
_RATE = 8e-3  # for the largest batch
_MUON_GAIN = 3.2  # brings an orthogonal step to the size of Adam's
_DECAY = 0.02
_CHANNEL_NOISE = 0.15  # a random offset to each example's cepstra, in their standard deviations
_PAUSES_KEPT = 0.4
_FRAMES_TO_A_MASK = 32
_PARTS, _DRAWN = 6, 24  # of a shard, and in a round


@dataclass(frozen=True)
class Perceptron:
    """The bottleneck. With no epochs there is none."""

    epochs: Annotated[float, Field(ge=0, le=100)] = 0
    width: Annotated[int, Field(ge=1, le=2048)] = 256
    layers: Annotated[int, Field(ge=1, le=12)] = 3
    outputs: Annotated[int, Field(ge=1, le=100)] = 40
    stride: Annotated[int, Field(ge=1, le=4)] = 1  # the frames that one pass gives features for


@dataclass(frozen=True, eq=False)
class Learner:
    """A bottleneck in training. Its weights lie in one vector, which `learn` changes in place."""

    shape: Perceptron
    classes: int
    spread: Floats  # (cepstra,) by which the inputs are divided
    weights: Floats
    momentum: Floats
    energy: Floats

    @classmethod
    def start(cls, shape: Perceptron, classes: int, spread: Floats) -> Self:
        rng = np.random.default_rng(0)
        size = sum(np.prod(part) for part in _shapes(shape, classes, len(spread)))
        learner = cls(shape, classes, spread, *np.zeros((3, size), np.float32))
        network, classifier, _ = learner.parts(learner.weights)
        for matrix, gain in ((network.entry, 1.0), (network.hidden, 0.5), (network.exit, 1.0), (classifier, 1.0)):
            matrix[:] = gain * rng.standard_normal(matrix.shape) / np.sqrt(matrix.shape[-2])
        return learner

    def parts(self, vector: Floats) -> tuple[Bottleneck, Floats, Floats]:
        """Views of the network, and of the matrix and biases of the softmax that is only there to train it."""
        shapes = _shapes(self.shape, self.classes, len(self.spread))
        pieces = np.split(vector, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
        entry, hidden, biases, last, classifier, priors = map(np.reshape, pieces, shapes, strict=True)
        return Bottleneck(entry, hidden, biases, last, self.shape.stride), classifier, priors

    def bottleneck(self) -> Bottleneck:
        network = self.parts(self.weights)[0]
        return replace(network, entry=network.entry / np.tile(self.spread, len(TAPS))[:, None])

    def learn(self, speech: Speech, tying: Tying, way: tuple[float, float], masks: Floats, rng: Generator) -> float:
        """One pass over `speech`, from one share of the `way` through training to another. Gives the mean loss."""
        cepstra, states = speech.cepstra, tying.states(speech.contexts)
        masks = masks / self.spread
        kept = np.flatnonzero((speech.contexts[:, UNIT] != SILENCE) | (rng.random(len(states)) < _PAUSES_KEPT))
        kept, ahead = kept[:: self.shape.stride], np.arange(self.shape.stride)
        groups = int(np.clip(len(kept) // _FEWEST_STEPS, _FRAMES_TO_A_MASK, _LARGEST_BATCH)) // _FRAMES_TO_A_MASK
        size = groups * _FRAMES_TO_A_MASK
        batches = np.resize(rng.permutation(kept), (-(-len(kept) // size), size))
        slopes, loss, rate = np.empty_like(self.weights), 0.0, _RATE * (size / _LARGEST_BATCH) ** 0.5
        for batch, done in zip(batches, np.linspace(*way, len(batches), endpoint=False), strict=True):
            inputs = neighbourhoods(cepstra, speech.starts, batch, TAPS).reshape(groups, -1, len(self.spread))
            inputs = (inputs @ rng.choice(masks, groups)).reshape(size, len(TAPS), -1)
            inputs += _CHANNEL_NOISE * rng.standard_normal((size, 1, len(self.spread)), np.float32)
            loss += self.gradient(
                inputs.reshape(size, -1), states.take(batch[:, None] + ahead, mode="clip").ravel(), slopes
            )
            self._step(slopes, np.float32(rate * min(done / 0.02, 1 - done)))
        return loss / len(batches)

    def _step(self, slopes: Floats, rate: np.float32) -> None:
        """The wide layers move by their momentum made orthogonal (Muon), and the rest by Adam."""
        networks = [self.parts(vector)[0] for vector in (self.weights, slopes, self.momentum)]
        for matrix, slope, momentum in zip(*((each.entry, *each.hidden) for each in networks), strict=True):
            momentum *= 0.95
            momentum += slope + 1e-20
            matrix -= rate * (_MUON_GAIN * orthogonal(slope + 0.95 * momentum) + _DECAY * matrix)
        rest = slice(networks[0].entry.size + networks[0].hidden.size, None)
        _adam(self.weights[rest], slopes[rest], self.momentum[rest], self.energy[rest], rate)

    def gradient(self, inputs: Floats, states: Ints, slopes: Floats) -> float:
        """Backpropagation: fill `slopes` with the gradient of the mean cross-entropy, and give that."""
        (network, classifier, priors), (change, classifier_change, priors_change) = map(
            self.parts, (self.weights, slopes)
        )
        layers = network.layers(inputs)
        narrow = (layers[-1][0] @ network.exit).reshape(len(states), -1)
        error = narrow @ classifier
        loss = _softmax_error(error, priors, states, priors_change)
        np.matmul(narrow.T, error, out=classifier_change)
        error = (error @ classifier.T).reshape(len(inputs), -1)
        np.matmul(layers[-1][0].T, error, out=change.exit)
        error = error @ network.exit.T
        for layer in reversed(range(len(layers))):
            own_error = _where_active(error, layers[layer][1], change.biases[layer])
            if layer:
                np.matmul(layers[layer - 1][0].T, own_error, out=change.hidden[layer - 1])
                error += own_error @ network.hidden[layer - 1].T
        np.matmul(inputs.T, own_error, out=change.entry)
        return loss


def draws_of(shards: Sequence[Path], epochs: float) -> list[list[tuple[Path, slice]]]:
    """The utterances that are shuffled together in each round.

    A shard holds many copies of few recordings, so a round takes a little of many shards.
    """
    rounds = max(1, round(epochs * len(shards) * _PARTS / _DRAWN))
    parts = (
        (shards[number], slice(turn % _PARTS, None, _PARTS))
        for turn in count()
        for number in np.random.default_rng(turn).permutation(len(shards))
    )
    return [list(islice(parts, _DRAWN)) for _ in range(rounds)]


def band_masks(analysis: Analysis) -> Floats:
    """(masks, cepstra, cepstra): matrices that flatten a few neighbouring filters, so that no band is relied on.

    Half of them do nothing.
    """
    analyse = cosines(analysis)
    rebuild = np.linalg.pinv(analyse)
    widest = max(1, analysis.filters // 6)
    bands = [slice(low, low + size) for size in range(1, widest + 1) for low in range(analysis.filters - size + 1)]
    masks = [np.eye(analysis.cepstra) - rebuild[:, band] @ analyse[band] for band in bands]
    return np.array(masks + [np.eye(analysis.cepstra)] * len(masks), np.float32)


def _shapes(shape: Perceptron, classes: int, cepstra: int) -> list[tuple[int, ...]]:
    width, layers = shape.width, shape.layers
    network = (len(TAPS) * cepstra, width), (layers - 1, width, width), (layers, width)
    return [*network, (width, shape.stride * shape.outputs), (shape.outputs, classes), (classes,)]


def orthogonal(matrix: Floats) -> Floats:
    """The same singular vectors, with singular values near 1, by Newton-Schulz steps."""
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def _softmax_error(logits: Floats, priors: Floats, states: Ints, totals: Floats) -> float:
    """Turn `logits` into the gradient of the mean cross-entropy, and sum its rows into `totals`."""
    right = np.arange(len(logits)), states
    logits += priors
    logits -= logits.max(axis=1, keepdims=True)
    truths = logits[right]
    mass = np.exp(logits, out=logits).sum(axis=1)
    logits[right] -= mass
    logits *= 1 / (len(logits) * mass[:, None])
    logits.sum(axis=0, out=totals)
    return float(np.mean(np.log(mass) - truths))


@vector_kernel
def _where_active(error: Floats, own: Floats, totals: Floats) -> Floats:
    passed = np.empty_like(error)
    totals[:] = 0
    for frame in range(len(error)):
        for i in range(error.shape[1]):
            passed[frame, i] = error[frame, i] * np.float32(own[frame, i] > 0)
            totals[i] += passed[frame, i]
    return passed


@vector_kernel
def _adam(weights: Floats, slopes: Floats, momentum: Floats, energy: Floats, rate: np.float32) -> None:
    """The tiny terms keep idle weights' averages from sinking into denormals, which are slow."""
    for i in range(len(weights)):
        momentum[i] += np.float32(0.1) * (slopes[i] + np.float32(1e-20) - momentum[i])
        energy[i] += np.float32(0.005) * (slopes[i] * slopes[i] + np.float32(1e-16) - energy[i])
        weights[i] -= rate * (momentum[i] / np.sqrt(energy[i]) + np.float32(_DECAY) * weights[i])
