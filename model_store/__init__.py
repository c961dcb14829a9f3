"""The shipped models, and the code that reads and writes models."""
