"""Live audio against a grammar, an utterance at a time."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from engine.arrays import Hertz, Seconds
from engine.results import Final
from engine.streaming.events import Event, Partial, Speech
from engine.streaming.listener import LEAD, TAIL, Listener, Steps, model_of
from engine.streaming.loudness import MEMORY
from engine.streaming.tape import BLOCKS_PER_SECOND
from engine.streaming.utterance import UNFINISHED, Listening, Utterance

__all__ = ["Listening", "Stream", "moved"]

LONGEST: Seconds = 30
"""Of an utterance. Over its last ten seconds an ever shorter pause will end it."""

_STEP = 4  # blocks between searches while the sound lasts
_STRIDE = 20  # or with no partials, once it has settled: often enough that little is left to hear at the end
# A network errs more on pieces than on the whole. So an utterance of up to so many blocks is heard afresh...
_SETTLED = 40  # at each pause or flush, which takes under a tenth of a second
_WHOLE = 80  # in a pause that must be waited out anyway


class Stream(Listener):
    def __init__(self, rate: Hertz, listening: Listening, *, live: bool = True) -> None:
        """Where no one waits for each result, it need not be `live`, and searches only at pauses."""
        model = model_of(listening.ear, rate)
        super().__init__(rate, model, listening.silence)
        self._live = live
        self._earliest = 0  # the first block that no earlier utterance has spoken in
        self._text = ""
        self._answered = False  # whether there has been a result since the last flush
        self.listen(listening)

    def listen(self, listening: Listening) -> None:
        """Change the grammar or the settings. Speech that is under way is heard again from its start."""
        listening.task.compiled(model_of(listening.ear, self._tape.rate))
        self._listening, self._silence, self._waited_from = listening, listening.silence, self._gate.now
        self._forget_search()
        self.due = 1

    def _forget_search(self) -> None:
        self._utterance: Utterance | None = None
        self._routed = self._searched = 0  # the blocks up to which the route was chosen, and the search has run
        self._judged, self._patience = 0, UNFINISHED  # the end of the sound at the last pause, and the verdict there

    def _step(self) -> Steps:
        gate = self._gate
        if gate.start is None:
            self._tape.forget(gate.now - MEMORY - LEAD)
            return
        first = max(gate.start - LEAD, self._earliest)
        if gate.quiet == TAIL + 1 and self._routed < gate.end + TAIL <= first + _WHOLE and self._wait(first) > 0:
            self._forget_search()
        if gate.quiet >= TAIL and self._judged != gate.end:
            yield None
            self._judged, self._patience = gate.end, self._search(first, gate.end + TAIL, pausing=True).patience()
            yield from self._partial()
        if (left := self._wait(first)) <= 0:
            yield None
            yield from self._final(gate.start, min(gate.now, gate.end + TAIL))
        elif self._voiced:
            self.due = min(_STEP, left, max(TAIL - gate.quiet, 1) if gate.quiet <= TAIL else _STEP)
            if gate.quiet < TAIL and self._is_behind(first, gate.now - max(self._searched, gate.start)):
                yield None
                self._search(first, gate.now, pausing=False)
                yield from self._partial()

    def _wait(self, first: int) -> int:
        """The blocks of quiet that must still come before the utterance ends."""
        gate = self._gate
        pause = self._listening.pause or (self._patience if self._judged == gate.end else UNFINISHED)
        hurry = min(1, (LONGEST - (gate.end - first) / BLOCKS_PER_SECOND) / 10)
        return ceil(pause * hurry * BLOCKS_PER_SECOND - 1e-6) - gate.quiet

    def _is_behind(self, first: int, unheard: int) -> bool:
        if self._listening.partials:
            return unheard >= _STEP
        return self._live and unheard >= _STRIDE and self._gate.now - first >= _SETTLED

    def _finish(self) -> Iterator[Event]:
        """A word that was cut out tightly has no background to stand out from, so it never opened the gate."""
        gate, events = self._gate, []
        if gate.start is not None:
            events = list(self._final(gate.start, min(gate.now + 1, gate.end + TAIL), lenient=not self._answered))
        elif not self._answered and gate.now > self._earliest:
            events = list(self._final(max(self._earliest, gate.now - MEMORY), gate.now + 1))
        self._earliest, self._answered = gate.now, False
        yield from events or [self._silent()]

    def _search(self, first: int, end: int, *, pausing: bool) -> Utterance:
        audio = self._tape.audio(first, end)
        provisional = self._routed - first < _SETTLED and self._routed < end
        if not self._utterance or (provisional and (pausing or end - first >= _SETTLED)):
            self._utterance, self._routed = Utterance(self._listening, audio), end
        self._utterance.advance(audio, pausing=pausing)
        self._searched = end
        return self._utterance

    def _partial(self) -> Iterator[Partial]:
        if self._listening.partials and self._voiced and self._utterance:
            earlier, self._text = self._text, self._utterance.text()
            if self._text != earlier:
                yield Partial(self._text)

    def _final(self, start: int, end: int, *, lenient: bool = False) -> Iterator[Event]:
        """A sound with no voice in it is passed over, unless it is surely words, as a whisper may be."""
        first = max(start - LEAD, self._earliest)
        utterance = self._search(first, end, pausing=True)
        result = utterance.result()
        if not self._voiced and not result.rejected and (lenient or result.confidence >= utterance.model.threshold):
            self._voiced = True
            yield Speech(start / BLOCKS_PER_SECOND)
        if self._voiced:
            self._answered = True
            yield moved(Final(**vars(result), start=0.0, end=result.duration), first / BLOCKS_PER_SECOND)
        self._earliest, self._text = max(self._earliest, min(self._gate.now, self._gate.end + 1)), ""
        self._tape.forget(self._earliest)
        self._close()
        self._forget_search()


def moved(final: Final, later: Seconds) -> Final:
    words = tuple(replace(w, start=round(later + w.start, 2), end=round(later + w.end, 2)) for w in final.words)
    return replace(final, words=words, start=round(later + final.start, 3), end=round(later + final.end, 3))
