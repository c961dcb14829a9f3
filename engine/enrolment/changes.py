"""What a profile's arrays mean, and the Gaussians that they give."""

import threading
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from engine.acoustics.gaussians import Gaussians, Scorer
from engine.adaptation.mllr import Mllr
from engine.adaptation.speaker import Arrays, Profile
from engine.model import Model

KEPT_BYTES = 128e6
"""Of adapted Gaussians, for the speakers who were heard last."""

_scorers: WeakKeyDictionary[Profile, Scorer] = WeakKeyDictionary()
_lock = threading.Lock()


def mllr_arrays(transform: Mllr) -> Arrays:
    return {"matrices": transform.matrices, "scales": transform.scales, "classes": transform.classes.astype(np.uint8)}


def map_arrays(before: Gaussians, after: Gaussians) -> Arrays:
    """Only the Gaussians that moved, as steps in half precision."""
    moved = np.flatnonzero((after.means != before.means).any(axis=1)).astype(np.int32)
    steps = {
        "means": (after.means[moved] - before.means[moved]) / np.sqrt(before.variances[moved]),
        "variances": after.variances[moved] / before.variances[moved],
        "weights": after.weights / before.weights,
    }
    return {"moved": moved} | {name: step.astype(np.float16) for name, step in steps.items()}


def changed(gaussians: Gaussians, arrays: Arrays) -> Gaussians:
    """After MLLR and then MAP, where the arrays hold them."""
    if "matrices" in arrays:
        gaussians = Mllr(arrays["matrices"], arrays["scales"], arrays["classes"]).apply(gaussians)
    if "moved" in arrays:
        moved, means, variances = arrays["moved"], gaussians.means.copy(), gaussians.variances.copy()
        means[moved] += arrays["means"] * np.sqrt(variances[moved])
        variances[moved] *= arrays["variances"]
        gaussians = replace(gaussians, means=means, variances=variances, weights=gaussians.weights * arrays["weights"])
    return gaussians


def scorer_for(model: Model, profile: Profile) -> Scorer:
    """Built once for a speaker who keeps calling, and dropped with their profile."""
    if not profile.arrays.keys() & {"matrices", "moved"}:
        return model.scorer(profile.variant)
    with _lock:
        scorer = _scorers.pop(profile, None)
    scorer = scorer or changed(model.gaussians(profile.variant), profile.arrays).scorer
    with _lock:
        _scorers[profile] = scorer
        for oldest in list(_scorers)[: -max(1, int(KEPT_BYTES / scorer.matrix.nbytes))]:
            del _scorers[oldest]
    return scorer
