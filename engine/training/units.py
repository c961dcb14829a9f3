"""What a model's HMMs stand for, phones or whole words, and the corpus's texts spelled in them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from engine.acoustics.tying import SILENCE_NAME, Tying
from engine.errors import CorpusError
from engine.language.lexicon import Lexicon, Pronunciation
from engine.language.text import fold
from engine.training.corpus import Utterance
from engine.training.recipe import Units
from engine.training.transcripts import Transcripts
from model_store.english import english_lexicon

MOST_WORDS = 500  # with an HMM each
MOST_TRIPHONE_UNITS = 160  # the table of tied states grows with the cube of this
_ENGLISH_SHARE = 0.9  # of the words that are said


@dataclass(frozen=True, eq=False)
class Inventory:
    lexicon: Lexicon  # the one that goes with the model
    tying: Tying  # with no context yet
    transcripts: Transcripts


def _letters(word: str) -> tuple[Pronunciation, ...]:
    return (tuple(letter for letter in word if unicodedata.category(letter)[0] in "LMN"),)


LETTERS = Lexicon((), {}, guess=_letters)
"""For a language with no lexicon: each word's letters stand for its phones."""


def default_lexicon(utterances: Sequence[Utterance], english: bool | None) -> Lexicon:
    """The English lexicon where the texts are English, or else LETTERS."""
    if english is None:
        words = [word for u in utterances for word in LETTERS.words(u.text) if not any(map(str.isdigit, word))]
        english = sum(bool(english_lexicon().lookup(word)) for word in words) >= _ENGLISH_SHARE * len(words)
    return english_lexicon() if english else LETTERS


def take_inventory(
    utterances: Sequence[Utterance], lexicon: Lexicon, units: Units, unheard: Sequence[str] = ()
) -> Inventory:
    """`unheard` are words to make room for, though the corpus may lack them."""
    said = [lexicon.words(utterance.text) for utterance in utterances]
    spellings = {word: lexicon.pronounce(word) for word in sorted({*unheard, *(w for words in said for w in words)})}
    if lexicon is LETTERS:
        lexicon = Lexicon.from_entries(spellings)
        phones = {letter: _phones_in(letter) for letter in lexicon.phones}
    else:
        phones = dict.fromkeys(lexicon.phones, 1)
    if units.kind == "words":
        phones = {word: sum(phones[phone] for phone in ways[0]) for word, ways in spellings.items()}
        spellings = {word: ((word,),) for word in spellings}
        lexicon = Lexicon.from_entries(spellings, english=lexicon.english)
    lengths = {name: units.states_per_phone * count for name, count in phones.items()}
    lengths |= {fold(name) if units.kind == "words" else name: count for name, count in units.states.items()}
    _check(list(phones), [name for name in lengths if name not in phones], units)
    tying = Tying.independent([SILENCE_NAME, *lengths], [units.pause_states, *lengths.values()], skips=units.skips)
    return Inventory(lexicon, tying, Transcripts(said, spellings))


def _phones_in(letter: str) -> int:
    """Kana, Hangul, Chinese characters and figures are a syllable or more."""
    return 2 if letter.isdigit() or unicodedata.east_asian_width(letter) == "W" else 1


def _check(names: list[str], strangers: list[str], units: Units) -> None:
    if strangers:
        raise CorpusError(
            f"The recipe's `units.states` names {', '.join(map(repr, strangers))}, which the corpus's {units.kind} "
            "do not include. Mend the spelling, or leave them out."
        )
    if units.kind == "words" and len(names) > MOST_WORDS:
        raise CorpusError(
            f"The corpus has {len(names):,} different words, and a whole-word model may have {MOST_WORDS}. "
            "Train phones, or name the words in the recipe's `cut`."
        )
    if units.kind == "phones" and units.context and len(names) > MOST_TRIPHONE_UNITS:
        raise CorpusError(
            f"The words use {len(names):,} different phones or letters, and triphones may have {MOST_TRIPHONE_UNITS}. "
            "Give a lexicon with fewer phones, or a recipe with `context = false` under `[units]`."
        )
