"""The recogniser and its trainer: arrays in, results out. Knows nothing of HTTP or databases."""
