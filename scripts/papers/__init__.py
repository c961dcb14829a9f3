"""The four papers' experiments, repeated on ../shared/speech. See docs/papers.md."""
