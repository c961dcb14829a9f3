"""Common words that a reader may have said, whatever the passage has. A slip is mostly a word, and an accent is not."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from engine.arrays import Floats
from engine.language.graph import WordGraph
from engine.language.lexicon import Pronunciation
from engine.model import Model
from engine.search.decode import StateScorer, decode
from engine.search.graph import Pace, SearchGraph, Weights, compile_graph
from engine.search.phones import NO_WORD
from engine.search.viterbi import Beam

type Suspects = Mapping[Pronunciation, float]
"""Each with the log of its word's share of all speech."""

_MOST, _LEAST_CHANCE = 8, 0.01  # of the words heard at a place
_COMMONEST = 3  # suspected everywhere, since they are too short to be heard reliably
_OVERRUN = 4  # frames by which a word may end in the next one's stretch
# In log odds.
_LANGUAGE, _PAUSE, _BEAM, _LATTICE = 0.6, 0.1, 8.0, 5.0
_MOST_ACTIVE = 800


def suspects_of(
    model: Model, scorer: StateScorer, features: Floats, starts: Sequence[tuple[int, int]]
) -> dict[int, Suspects]:
    """For each place in the passage. `starts` has the first frame and the place of each try, in order of time."""
    common, odds = model.lexicon.common(), 1 / model.parameters.decoding.scale
    beam = Beam(_BEAM * odds, most_active=_MOST_ACTIVE, lattice=_LATTICE * odds)
    if not (starts and common and (lattice := decode(_any_words(model), scorer, features, beam))):
        return {}
    (frames, places), ending = np.transpose(starts), lattice.word != NO_WORD
    ends = lattice.pace.stride * lattice.steps[lattice.source[ending]] - _OVERRUN
    keys = places[np.maximum(frames.searchsorted(ends) - 1, 0)] * len(lattice.words) + lattice.word[ending]
    keys, which = np.unique(keys, return_inverse=True)
    chances = np.bincount(which, lattice.edge_posteriors(1 / odds)[ending])
    heard = {place: list(islice(common, _COMMONEST)) for place in places.tolist()}
    for key in keys[np.argsort(-chances)[: (chances > _LEAST_CHANCE).sum()]].tolist():
        place, word = divmod(key, len(lattice.words))
        heard[place].append(lattice.words[word])

    def spelled(words: list[str]) -> Suspects:
        """Of words that sound the same, the commonest counts."""
        ranked = sorted(words[: _COMMONEST + _MOST], key=common.__getitem__)
        return {way: common[word] for word in ranked for way in model.lexicon.lookup(word)}

    return {place: spelled(words) for place, words in heard.items()}


@lru_cache(maxsize=4)
def _any_words(model: Model) -> SearchGraph:
    common, odds = model.lexicon.common(), 1 / model.parameters.decoding.scale
    loop = WordGraph.loop(tuple(common), np.fromiter(common.values(), np.float32))
    spellings = {word: model.lexicon.lookup(word) for word in common}
    weights = Weights(language=_LANGUAGE * odds, pause_penalty=_PAUSE * odds)
    return compile_graph(loop, spellings, model.parameters.hmms.tying, weights, Pace(2, skip_penalty=3.0))
