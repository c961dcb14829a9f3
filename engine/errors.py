"""Faults that the caller can mend. Each message names the cause and the remedy, and is safe to show to a user."""


class InputError(ValueError):
    """The input cannot be used as it is."""


class AudioError(InputError):
    """The bytes are not usable audio."""


class GrammarError(InputError):
    """The grammar or text cannot be compiled."""


class CorpusError(InputError):
    """A corpus, lexicon or recipe cannot be trained on."""


class ModelError(InputError):
    """A model's files are damaged, or of a format that this release does not read."""


class EnrolmentError(InputError):
    """The recording is not speech, or not the given text."""


class UnknownNameError(InputError):
    """There is no model, grammar or speaker of that name."""


class LimitError(InputError):
    """The input is past a stated limit."""
