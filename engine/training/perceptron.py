"""Training the bottleneck: Muon and Adam on the cross-entropy of each frame's tied state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from engine.acoustics.tying import SILENCE, UNIT, Tying, classes_of
from engine.arrays import Floats, Ints, vector_kernel
from engine.frontend.bottleneck import TAPS, Bottleneck, recall
from engine.frontend.cepstra import cosines
from engine.frontend.neighbours import neighbourhoods
from engine.frontend.spectrum import Analysis
from engine.training.shards import Piece, Speech

UNJUDGED = -1
"""In place of the state of a frame that the loss leaves out."""

_SMALLEST_BATCH, _LARGEST_BATCH = 128, 4096  # steps
_FEWEST_BATCHES = 50  # in a pass, so a small corpus gets small batches
_RATE = 6e-3  # for the largest batch
_MUON_GAIN = 3.2  # brings an orthogonal step to the size of Adam's
_DECAY = 0.04
_CHANNEL_NOISE = 0.15  # a random offset to each example's cepstra, in their standard deviations
_JUDGED = 0.2, 0.5  # the share of a pause's frames, and of speech's: the softmax is dear, and neighbours are alike
_FRAMES_TO_A_MASK, _LONGEST_MASK = 128, 10
_REMEMBERED = 5  # the steps that a hidden layer hears
_PARTS, _DRAWN = 6, 24  # of a shard, and in a round


@dataclass(frozen=True)
class Perceptron:
    """The bottleneck. With no epochs there is none."""

    epochs: Annotated[float, Field(ge=0, le=100)] = 0
    width: Annotated[int, Field(ge=1, le=2048)] = 256
    layers: Annotated[int, Field(ge=1, le=12)] = 3
    outputs: Annotated[int, Field(ge=1, le=100)] = 40
    stride: Annotated[int, Field(ge=1, le=4)] = 1  # the frames in a step
    copies: Annotated[int, Field(ge=0, le=200)] = 0  # from the studio. With none, it hears what the Gaussians do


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
        assert network.memory is not None
        network.memory[:] = 0.2 * rng.standard_normal(network.memory.shape)
        return learner

    def parts(self, vector: Floats) -> tuple[Bottleneck, Floats, Floats]:
        """Views of the network, and of the matrix and biases of the softmax that is only there to train it."""
        shapes = _shapes(self.shape, self.classes, len(self.spread))
        pieces = np.split(vector, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
        entry, hidden, biases, memory, last, classifier, priors = map(np.reshape, pieces, shapes, strict=True)
        return Bottleneck(entry, hidden, biases, last, self.shape.stride, memory), classifier, priors

    def bottleneck(self) -> Bottleneck:
        network = self.parts(self.weights)[0]
        return replace(network, entry=network.entry / np.tile(self.spread, len(TAPS))[:, None])

    def learn(
        self, pieces: Sequence[Piece], tying: Tying, way: tuple[float, float], masks: Floats, rng: Generator
    ) -> float:
        """One pass over `pieces`, from one share of the `way` through training to another. Gives the mean loss."""
        stride, shuffled = self.shape.stride, (pieces[number] for number in rng.permutation(len(pieces)))
        speech = Speech.of([self._masked(piece, masks, rng) for piece in shuffled], len(self.spread))
        states = classes_of(tying)[tying.states(speech.contexts)]
        judged = rng.random(len(states)) < np.where(speech.contexts[:, UNIT] == SILENCE, *_JUDGED)
        steps = np.concatenate([np.arange(span.start, span.stop, stride) for _, span in speech.spans()])
        size = int(np.clip(len(steps) // _FEWEST_BATCHES, _SMALLEST_BATCH, _LARGEST_BATCH))
        batches = np.resize(steps, (-(-len(steps) // size), size))
        slopes, loss, rate = np.empty_like(self.weights), 0.0, _RATE * (size / _LARGEST_BATCH) ** 0.5
        for batch, done in zip(batches, np.linspace(*way, len(batches), endpoint=False), strict=True):
            inputs, runs = (
                neighbourhoods(speech.cepstra, speech.starts, batch, TAPS),
                speech.starts.searchsorted(batch, "right"),
            )
            frames = np.minimum(batch[:, None] + np.arange(stride), speech.starts[runs, None] - 1).ravel()
            loss += self.gradient(inputs, runs, np.where(judged[frames], states[frames], UNJUDGED), slopes)
            self._step(slopes, np.float32(rate * min(done / 0.02, 1, (1 - done) / 0.8)))
        return loss / len(batches)

    def _masked(self, piece: Piece, masks: Floats, rng: Generator) -> Piece:
        """Scaled and offset, with a band and a few short stretches hidden."""
        cepstra = piece.cepstra @ (masks[rng.integers(len(masks))] / self.spread)
        cepstra += _CHANNEL_NOISE * rng.standard_normal(len(self.spread), np.float32)
        for start in rng.integers(len(cepstra), size=rng.poisson(len(cepstra) / _FRAMES_TO_A_MASK)):
            cepstra[start : start + rng.integers(_LONGEST_MASK)] = 0
        return replace(piece, cepstra=cepstra)

    def _step(self, slopes: Floats, rate: np.float32) -> None:
        """The wide layers move by their momentum made orthogonal (Muon), and the rest by Adam."""
        networks = [self.parts(vector)[0] for vector in (self.weights, slopes, self.momentum)]
        for matrix, slope, momentum in zip(*((each.entry, *each.hidden) for each in networks), strict=True):
            momentum *= 0.95
            momentum += slope + 1e-20
            matrix -= rate * (_MUON_GAIN * orthogonal(slope + 0.95 * momentum) + _DECAY * matrix)
        rest = slice(networks[0].entry.size + networks[0].hidden.size, None)
        _adam(self.weights[rest], slopes[rest], self.momentum[rest], self.energy[rest], rate)

    def gradient(self, inputs: Floats, runs: Ints, states: Ints, slopes: Floats) -> float:
        """Backpropagation: fill `slopes` with the gradient of the mean cross-entropy, and give that.

        `runs` has each step's utterance, and `states` each frame's state or UNJUDGED.
        """
        (network, classifier, priors), (change, classifier_change, priors_change) = map(
            self.parts, (self.weights, slopes)
        )
        assert network.memory is not None and change.memory is not None
        layers, judged = layers_of(network, inputs, runs), np.flatnonzero(states != UNJUDGED)
        narrow = (layers[-1].passed @ network.exit).reshape(len(states), -1)
        logits, error = narrow[judged] @ classifier, np.zeros_like(narrow)
        loss = _softmax_error(logits, priors, states[judged], priors_change)
        np.matmul(narrow[judged].T, logits, out=classifier_change)
        error[judged] = logits @ classifier.T
        error = error.reshape(len(inputs), -1)
        np.matmul(layers[-1].passed.T, error, out=change.exit)
        error = error @ network.exit.T
        for number, layer in reversed(list(enumerate(layers))):
            own_error = _where_active(error, layer.own, change.biases[number])
            np.matmul(layer.heard.T, own_error, out=change.hidden[number - 1] if number else change.entry)
            if number:
                heard_error, below = own_error @ network.hidden[number - 1].T, layers[number - 1].passed
                _forget(heard_error, below, network.memory[number - 1], runs, error, change.memory[number - 1])
        return loss


class Layer(NamedTuple):
    heard: Floats  # what its matrix multiplies
    own: Floats  # its part of what it passes on
    passed: Floats


def layers_of(network: Bottleneck, inputs: Floats, runs: Ints) -> list[Layer]:
    """What `Bottleneck.features` computes, with all that backpropagation needs."""
    assert network.memory is not None
    layers: list[Layer] = []
    for number, matrix in enumerate((network.entry, *network.hidden)):
        heard = np.empty_like(inputs) if number else inputs
        if number:
            recall(inputs, network.memory[number - 1], runs, heard)
        own = heard @ matrix
        own += network.biases[number]
        np.maximum(own, 0, out=own)
        inputs = inputs + own if number else own
        layers.append(Layer(heard, own, inputs))
    return layers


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
    """(masks, cepstra, cepstra): matrices that flatten a few neighbouring filters, so that no band is relied on."""
    analyse = cosines(analysis)
    rebuild = np.linalg.pinv(analyse)
    widest = max(1, analysis.filters // 5)
    bands = [slice(low, low + size) for size in range(widest + 1) for low in range(analysis.filters - size + 1)]
    return np.array([np.eye(analysis.cepstra) - rebuild[:, band] @ analyse[band] for band in bands], np.float32)


def _shapes(shape: Perceptron, classes: int, cepstra: int) -> list[tuple[int, ...]]:
    width, layers = shape.width, shape.layers
    network = (
        (len(TAPS) * cepstra, width),
        (layers - 1, width, width),
        (layers, width),
        (layers - 1, _REMEMBERED, width),
    )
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
def _forget(sums_error: Floats, units: Floats, memory: Floats, runs: Ints, error: Floats, slopes: Floats) -> None:
    """`recall` backwards: add its gradient to the units' `error`, and fill `slopes` with the memory's."""
    slopes[:] = 0
    for step in range(len(units)):
        for tap in range(len(memory)):
            other = step + tap - len(memory) // 2
            if 0 <= other < len(units) and runs[other] == runs[step]:
                own, weights, heard, back, totals = (
                    sums_error[step],
                    memory[tap],
                    units[other],
                    error[other],
                    slopes[tap],
                )
                for i in range(len(own)):
                    back[i] += weights[i] * own[i]
                for i in range(len(own)):
                    totals[i] += heard[i] * own[i]


@vector_kernel
def _adam(weights: Floats, slopes: Floats, momentum: Floats, energy: Floats, rate: np.float32) -> None:
    """The tiny terms keep idle weights' averages from sinking into denormals, which are slow."""
    for i in range(len(weights)):
        momentum[i] += np.float32(0.1) * (slopes[i] + np.float32(1e-20) - momentum[i])
        energy[i] += np.float32(0.005) * (slopes[i] * slopes[i] + np.float32(1e-16) - energy[i])
        weights[i] -= rate * (momentum[i] / np.sqrt(energy[i]) + np.float32(_DECAY) * weights[i])
