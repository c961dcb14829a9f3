"""HMM units, state tying and Gaussians: from features to a matrix of state scores."""
