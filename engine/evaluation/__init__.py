"""Error counts, breakdowns and reports."""
