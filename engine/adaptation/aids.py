"""What training prepares so that a few seconds of speech can adapt a model."""

from dataclasses import dataclass

from engine.adaptation.regression_tree import RegressionTree


@dataclass(frozen=True, eq=False)
class Aids:
    tree: RegressionTree
