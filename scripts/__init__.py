"""Scripts that rebuild and measure what ships. Run them from a clone, as `python -m scripts.NAME`."""
