"""A grammar made ready for search."""

import threading
from dataclasses import dataclass

from engine.frontend.bandwidth import NARROW_BELOW
from engine.language.grammar import Grammar, GrammarSpec, build_grammar
from engine.language.telephone import with_lost_endings
from engine.memory import return_freed_memory
from engine.model import Model
from engine.search.graph import SearchGraph, compile_graph
from engine.search.viterbi import Beam

_LARGE = 2_000_000  # bytes of graph


@dataclass(frozen=True, eq=False)
class Compiled:
    grammar: Grammar
    graph: SearchGraph
    beam: Beam
    ngram: bool = False


class Task:
    """Compiled at once for one model, and for any other when that is first asked to hear it. Safe across threads."""

    def __init__(self, spec: GrammarSpec, model: Model) -> None:
        self.spec, self._spec_bytes = spec, len(spec.model_dump_json())
        self._compiled: dict[tuple[str, str], Compiled] = {}
        self._lock = threading.Lock()
        grammar = self.compiled(model).grammar
        self.guessed, self.vocabulary = grammar.guessed, len(grammar.graph.words)

    @property
    def nbytes(self) -> int:
        """About the memory held: the spec, the graphs, and the words' own objects."""
        return self._spec_bytes + sum(
            each.graph.nbytes + 400 * len(each.graph.words) for each in list(self._compiled.values())
        )

    def compiled(self, model: Model) -> Compiled:
        key = model.name, model.fingerprint
        if key not in self._compiled:
            with self._lock:
                if key not in self._compiled:
                    self._compiled[key] = _compile(self.spec, model)
                    if self._compiled[key].graph.nbytes > _LARGE:
                        return_freed_memory()  # compiling takes several times what it keeps
        return self._compiled[key]


def _compile(spec: GrammarSpec, model: Model) -> Compiled:
    grammar, decoding = build_grammar(spec, model.lexicon), model.parameters.decoding
    tying, weights, beam, pace = model.parameters.hmms.tying, decoding.rules, decoding.beam, decoding.pace
    if ngram := spec.kind in ("arpa", "sentences"):
        tying, weights = model.ngram_tying, decoding.ngram
        beam, pace = decoding.ngram_beam or beam, decoding.ngram_pace or pace
    narrow_english = model.rate < NARROW_BELOW and model.lexicon.english
    spellings = with_lost_endings(grammar.pronunciations) if narrow_english else grammar.pronunciations
    graph = compile_graph(grammar.graph, spellings, tying, weights, pace)
    return Compiled(grammar, graph, beam, ngram)
