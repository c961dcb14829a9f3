"""The front doors: HTTP routes, storage, settings and the command line."""
