"""Forced alignment of a shard to what was said in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engine.acoustics.hmms import Hmms
from engine.acoustics.statistics import Posteriors, Statistics, accumulate
from engine.arrays import Floats
from engine.frontend.features import project
from engine.search.decode import ALIGNING, contexts_of, decode, transcript_graph
from engine.search.lattice import Lattice
from engine.search.phones import Spellings
from engine.search.viterbi import Beam
from engine.training.shards import Speech

_SOFT = Beam(width=200.0, most_active=1000, lattice=12.0)


@dataclass(frozen=True, eq=False)
class Transcripts:
    words: Sequence[Sequence[str]]  # for each row of the corpus
    spellings: Spellings

    def lattice(self, hmms: Hmms, row: int, features: Floats, beam: Beam = ALIGNING) -> Lattice | None:
        """None where the text has to be forced, since it is then probably wrong."""
        graph = transcript_graph(self.words[row], self.spellings, hmms.tying)
        return decode(graph, hmms.gaussians, features, beam, tries=(1, 2))

    def align(self, hmms: Hmms, shard: Path) -> Speech:
        """The shard with new contexts, less the utterances that will not align."""
        speech, aligned = Speech.read(shard), []
        for piece in speech.pieces():
            if lattice := self.lattice(hmms, piece.row, project(piece.cepstra, hmms.projection)):
                aligned.append(replace(piece, contexts=contexts_of(lattice.best, hmms.tying)))
        return Speech.of(aligned, speech.cepstra.shape[1])

    def baum_welch(self, hmms: Hmms, longest: int, shard: Path) -> Statistics:
        """Statistics over every likely path, from the utterances of at most `longest` frames."""
        speech = Speech.read(shard)
        features, found = speech.features(hmms.projection), []
        for row, span in speech.spans():
            if span.stop - span.start <= longest and (lattice := self.lattice(hmms, row, features[span], _SOFT)):
                found.append((span.start, lattice.state_posteriors(1.0)))
        return accumulate(hmms.gaussians, features, Posteriors.joined(found))
