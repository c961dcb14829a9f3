"""What training prepares so that a few seconds of speech can adapt a model."""

from dataclasses import dataclass
from typing import Self

from engine.acoustics.hmms import Hmms
from engine.acoustics.tying import SILENCE
from engine.adaptation.regression_tree import RegressionTree, regression_tree


@dataclass(frozen=True, eq=False)
class Aids:
    tree: RegressionTree

    @classmethod
    def of(cls, hmms: Hmms, leaves: int = 32) -> Self:
        return cls(regression_tree(hmms.gaussians, hmms.tying.owners[:, 0] == SILENCE, leaves=leaves))
