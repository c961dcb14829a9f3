"""Fitting a model to a voice: routing, warping, MAP, MLLR and fMLLR."""
