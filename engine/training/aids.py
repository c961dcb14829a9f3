"""Preparing a model for enrolment."""

from collections.abc import Sequence

from engine.acoustics.hmms import Hmms
from engine.adaptation.aids import Aids
from engine.training.workshop import Shards, Workshop


def prepare_aids(shop: Workshop, hmms: Hmms, shards: Shards, speakers: Sequence[str]) -> Aids:
    """`speakers` names the speaker of each row of the corpus."""
    return Aids.of(hmms)
