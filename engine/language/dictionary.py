"""A large dictionary held as one sorted text, which loads at once and takes no more memory than its file."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

type Pronunciation = tuple[str, ...]
type Entries = Mapping[str, tuple[Pronunciation, ...]]

_PAGE = 1024  # characters between guide words


class SortedDictionary(Mapping[str, tuple[Pronunciation, ...]]):
    """Reads the text of `format_dictionary`: a word a line, in order, with a tab before each pronunciation."""

    def __init__(self, text: str) -> None:
        self._text = text = "\n" + text
        self._pages = [text.rfind("\n", 0, at) for at in range(1, len(text), _PAGE)]
        self._guides = [text[page + 1 : text.index("\t", page)] for page in self._pages]
        self._pages.append(len(text))

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        page = max(bisect_right(self._guides, word) - 1, 0)
        start = self._text.find(f"\n{word}\t", self._pages[page], self._pages[page + 1])
        found, *pronunciations = self._text[start + 1 : self._text.index("\n", start + 1)].split("\t")
        if start < 0 or found != word:
            raise KeyError(word)
        return tuple([tuple(phones.split()) for phones in pronunciations])

    def __iter__(self) -> Iterator[str]:
        return (line.partition("\t")[0] for line in self._text.splitlines()[1:])

    def __len__(self) -> int:
        return self._text.count("\n") - 1


def format_dictionary(entries: Entries) -> str:
    """The text that `SortedDictionary` reads."""
    return "".join("\t".join([word, *map(" ".join, entries[word])]) + "\n" for word in sorted(entries))
