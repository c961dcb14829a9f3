"""From an upload's bytes to normalised feature vectors."""
