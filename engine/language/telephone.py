"""What a telephone line does to pronunciations."""

from collections.abc import Mapping

from engine.language.lexicon import Pronunciation

_ABOVE_THE_BAND = {"S", "F", "TH"}
_FEWEST_PHONES = 4  # a shorter word would have too little left


def with_lost_endings(words: Mapping[str, tuple[Pronunciation, ...]]) -> dict[str, tuple[Pronunciation, ...]]:
    """Let a word lose a final fricative that lies mostly above 4 kHz, unless it would then sound like another."""
    taken = {way for ways in words.values() for way in ways}

    def shortened(ways: tuple[Pronunciation, ...]) -> list[Pronunciation]:
        cut = (way[:-1] for way in ways if len(way) >= _FEWEST_PHONES and way[-1] in _ABOVE_THE_BAND)
        return [way for way in dict.fromkeys(cut) if way not in taken]

    return {word: (*ways, *shortened(ways)) for word, ways in words.items()}
