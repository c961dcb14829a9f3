"""The front doors: routes, storage, settings and the command line."""
