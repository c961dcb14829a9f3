"""One module for each command. Each imports the engine only when it runs, so that the others start quickly."""
