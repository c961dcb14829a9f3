"""What outlives a restart: grammars and speakers."""
