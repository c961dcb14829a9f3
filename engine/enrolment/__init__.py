"""Learning one voice: checking its recordings, and estimating a profile from them."""
