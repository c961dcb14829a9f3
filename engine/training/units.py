"""What a model's HMMs stand for, phones or whole words, and the corpus's texts spelled in them."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.acoustics.tying import SILENCE_NAME, Tying
from engine.language.lexicon import Lexicon
from engine.training.corpus import Utterance
from engine.training.recipe import Units
from engine.training.transcripts import Transcripts


@dataclass(frozen=True, eq=False)
class Inventory:
    lexicon: Lexicon  # the one that goes with the model
    tying: Tying  # with no context yet
    transcripts: Transcripts


def take_inventory(utterances: Sequence[Utterance], lexicon: Lexicon, units: Units) -> Inventory:
    said = [lexicon.words(utterance.text) for utterance in utterances]
    spellings = {word: lexicon.pronounce(word) for word in sorted({word for words in said for word in words})}
    phones = dict.fromkeys(lexicon.phones, 1)
    if units.kind == "words":
        phones = {word: len(ways[0]) for word, ways in spellings.items()}
        spellings = {word: ((word,),) for word in spellings}
        lexicon = Lexicon.from_entries(spellings, english=lexicon.english)
    lengths = [units.pause_states, *(units.states_per_phone * count for count in phones.values())]
    tying = Tying.independent([SILENCE_NAME, *phones], lengths, skips=units.skips)
    return Inventory(lexicon, tying, Transcripts(said, spellings))
