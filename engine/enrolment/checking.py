"""Whether a recording is speech, and is the text that came with it."""

from engine.acoustics.tying import SILENCE
from engine.adaptation.speaker import Recording
from engine.errors import EnrolmentError
from engine.frontend.audio import Audio
from engine.frontend.spectrum import FRAMES_PER_SECOND
from engine.hearing import Hearing
from engine.task import Task
from engine.transcription import transcribe


def check_recording(audio: Audio, hearing: Hearing, text: str | None, task: Task | None) -> Recording:
    model, free = hearing.model, hearing.free
    spoken = model.parameters.free.tying.owners[free.states, 0] != SILENCE if free else None
    if not free or spoken is None or spoken.sum() < 10:
        raise EnrolmentError("No speech was heard in the recording. Check the microphone, and record it again.")
    seconds = float(spoken.sum()) / FRAMES_PER_SECOND
    if text is None:
        heard = transcribe(hearing, task.compiled(model), audio.duration, model.threshold, 0).text if task else ""
        return Recording(audio, heard, False, seconds)
    if not (words := model.lexicon.words(text)):
        raise EnrolmentError("The text has no words. Give the words that were said, or leave it out.")
    aligned = hearing.align(words)
    if not aligned or (aligned.lattice.best.fits - free.fits).sum() / spoken.sum() < -4:
        raise EnrolmentError("The recording does not match the text. Check the text, or record it again.")
    return Recording(audio, text, True, seconds)
