"""Guessing phones from letters with an n-gram over graphones: pairs of one letter and the phones that it stands for."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from engine.arrays import Floats, Ints
from engine.errors import ModelError
from engine.language.dictionary import Pronunciation
from engine.language.ngram import END, START, NGrams

FORMAT = "1"
BEAM = 12
RUNNER_UP = 1.0  # a second guess is kept if its log probability is within this of the best


class LetterToSound:
    """Reads a word from its end, where English keeps the suffixes that decide its vowels.

    A token is START, END or a graphone such as "x K S". The n-grams are the nodes of a trie, in the order of their
    keys, which are `parent node * tokens + token`. Node 0 is the root, and the last stands for any that is missing.
    """

    def __init__(self, tokens: Sequence[str], order: int, keys: Ints, weights: Floats, backoffs: Floats) -> None:
        self._tokens, self._order = list(tokens), order
        self._keys, self._weights, self._backoffs = keys, weights, backoffs  # each (nodes,)
        letters = np.array([token.split()[0] for token in tokens])
        self._choices = {letter: np.flatnonzero(letters == letter) for letter in set(letters.tolist())}

    @classmethod
    def from_ngrams(cls, grams: NGrams) -> Self:
        """Pack an n-gram that was estimated on the graphones of reversed words."""
        tokens = sorted(gram[0] for gram in grams if len(gram) == 1)
        numbers = {token: number for number, token in enumerate(tokens, 1)}
        ordered = sorted(grams, key=lambda gram: (len(gram), gram))
        nodes = {gram: node for node, gram in enumerate([(), *ordered])}
        keys = [0, *(nodes[gram[:-1]] * len(tokens) + numbers[gram[-1]] for gram in ordered), 2**32 - 1]
        weights, backoffs = np.array([(0, 0), *(grams[gram] for gram in ordered), (-np.inf, 0)], np.float16).T
        return cls(tokens, len(ordered[-1]), np.array(keys, np.uint32), weights.copy(), backoffs.copy())

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["about"])
            if about["format"] != FORMAT:
                raise ModelError(f"{path.name} has format {about['format']}, and this release reads {FORMAT}.")
            return cls(about["tokens"], about["order"], *map(file.get_tensor, ("keys", "weights", "backoffs")))

    def save(self, path: Path) -> None:
        about = json.dumps({"format": FORMAT, "order": self._order, "tokens": self._tokens})
        arrays = {"keys": self._keys, "weights": self._weights, "backoffs": self._backoffs}
        path.write_bytes(save(arrays, {"about": about}))

    def guess(self, word: str) -> tuple[Pronunciation, ...]:
        """The likeliest pronunciation, and the next if it is close. There are none if a letter is unknown."""
        if not all(letter in self._choices for letter in word):
            return ()
        histories = np.full((1, self._order), len(self._keys) - 1)  # the nodes of a path's last 0, 1, 2, ... tokens
        histories[:, 0] = 0
        histories[:, 1] = self._follow(histories, self._choices[START])[0, 0, 0]
        scores, paths = np.zeros(1, np.float32), np.zeros((1, 0), np.int64)
        for letter in [*reversed(word), END]:
            choices = self._choices[letter]
            nodes = self._follow(histories, choices)
            backoffs = self._backoffs[histories].astype(np.float32)
            skipped = backoffs.sum(1, keepdims=True) - backoffs.cumsum(1)  # the cost of leaving each longer history
            # In an interpolated model the longest match is also the likeliest.
            totals = scores[:, None] + (self._weights[nodes] + skipped[:, :, None]).max(1)  # (paths, choices)
            path, choice = np.divmod(np.argsort(-totals, axis=None, kind="stable")[:BEAM], len(choices))
            scores, paths, histories = totals[path, choice], np.c_[paths[path], choices[choice]], histories[path]
            histories[:, 1:] = nodes[path, :-1, choice]
        close = paths[scores >= scores[0] - RUNNER_UP, ::-1].tolist()
        ways = (tuple(phone for token in path for phone in self._tokens[token].split()[1:]) for path in close)
        return tuple(filter(None, dict.fromkeys(ways)))[:2]

    def _follow(self, histories: Ints, choices: Ints) -> Ints:
        """The node for each history followed by each token: (paths, order, choices)."""
        keys = (histories[:, :, None] * len(self._tokens) + choices + 1).astype(np.uint32)
        nodes = self._keys.searchsorted(keys)
        return np.where(self._keys[nodes] == keys, nodes, len(self._keys) - 1)
