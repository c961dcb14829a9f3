"""What to ask a speaker to read at enrolment."""

from collections.abc import Mapping
from typing import Literal

type PromptKind = Literal["sentences", "digits"]

PROMPTS: Mapping[PromptKind, tuple[str, ...]] = {
    # Words that a six-year-old can read. Together they hold all 39 phones of English.
    "sentences": (
        "The big red dog can jump up and down.",
        "She put five fish in a blue cup.",
        "Three boys sing a happy song.",
        "My little bird has a yellow chair.",
        "We like to play with you at the zoo.",
        "Look at all that gold in the treasure box!",
    ),
    # Each digit comes first, last and in the middle.
    "digits": (
        "one five nine two",
        "two six zero three",
        "three seven one four",
        "four eight oh five",
        "five nine three six",
        "six zero four seven",
        "seven one five eight",
        "eight two six nine",
        "nine three seven zero",
        "zero four eight oh",
        "oh seven two one",
    ),
}
