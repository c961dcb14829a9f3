"""From aligned speech to a profile, by each method."""

from engine.acoustics.statistics import accumulate, responsibilities
from engine.acoustics.tying import SILENCE
from engine.adaptation.fmllr import FeatureStatistics, expected_statistics, fmllr
from engine.adaptation.map import map_adapt
from engine.adaptation.mllr import mllr
from engine.adaptation.regression_tree import regression_tree
from engine.adaptation.speaker import Method, Profile
from engine.enrolment.changes import changed, map_arrays, mllr_arrays
from engine.enrolment.study import Study


def estimate(study: Study, method: Method) -> Profile:
    choice, parameters = study.choice, study.model.parameters
    variant = choice.variant(choice.groups[0])
    if method == "vtln" or not len(study.features):
        return Profile("none" if choice.warp is None else "vtln", choice.warp, variant)
    gaussians, arrays = study.model.gaussians(variant), {}
    if method in ("auto", "fmllr"):
        shares, _ = responsibilities(gaussians, study.features, study.states)
        stats = FeatureStatistics.of(gaussians, study.features, shares)
        matrix = fmllr(stats, expected_statistics(gaussians, gaussians.weights), prior_frames=1000)
        return Profile("fmllr", choice.warp, variant, {"features": matrix})
    moments = accumulate(gaussians, study.features, study.states)
    if "mllr" in method:
        silent = parameters.hmms.tying.owners[:, 0] == SILENCE
        tree = parameters.aids.tree if parameters.aids else regression_tree(gaussians, silent)
        arrays |= mllr_arrays(mllr(gaussians, moments, tree, prior_frames=1000, variances=True))
        gaussians = changed(gaussians, arrays)
    if "map" in method:
        arrays |= map_arrays(gaussians, map_adapt(gaussians, moments, tau=15, variances=True, weights=True))
    return Profile(method, choice.warp, variant, arrays)
