"""Graph compilation, beam search, lattices and confidence."""
