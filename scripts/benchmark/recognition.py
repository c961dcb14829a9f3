"""The engine's own speed: on each task, with grammars of each size, by each route, and on two threads."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from time import perf_counter

import numpy as np

from engine.language.grammar import GrammarSpec
from engine.recognizer import Recognizer, Task
from model_store.english import english_lexicon
from scripts.benchmark.bench import Bench, Table, figure, names, span, timed
from scripts.benchmark.clips import Clip, speeds
from scripts.benchmark.peer import PEER, Peer
from scripts.tasks import GRAMMARS, grammar_of

_ROUTINGS = ("auto", "none", "cluster", "generation", "vtln", "generation+vtln")
_THREAD_ROUNDS = 9  # each against its own single thread, since a shared machine drifts


def tasks(bench: Bench) -> Table:
    """Times real time, and in brackets the multiple of PocketSphinx's speed."""
    yield "task", PEER, *names(bench.wide_models)
    for grammar, task in {grammar: task for task, grammar in GRAMMARS.items()}.items():
        bench.client.put_grammar(f"task-{grammar}", grammar_of(task))
    for task, grammar in GRAMMARS.items():
        clips, spec, name = bench.clips(task, 60), grammar_of(task), f"task-{grammar}"
        models = ["en-phone" if (task, model) == ("phone-pins", "en-fast") else model for model in bench.wide_models]
        timers = [bench.client.engine_timer(grammar=name, model=model) for model in models]
        peer, *ours = speeds([Peer(spec).seconds, *timers], clips)
        yield f"`{task}`", figure(peer), *(f"{figure(speed)} ({speed / peer:.1f})" for speed in ours)


def grammars(bench: Bench) -> Table:
    """The time to compile, and then times real time."""
    yield "grammar", PEER, *names(bench.wide_models)
    listed, recognizer = grammar_of("child-words").phrases or [], Recognizer.load()
    known = set(listed)
    plain = [word for word in english_lexicon().entries if word.isalpha() and word not in known]
    many = [*listed, *np.random.default_rng(0).choice(plain, 20_000 - len(listed), replace=False).tolist()]
    unigrams = "".join(f"{-np.log10(len(many)):.3f} {word}\n" for word in many)
    arpa = f"\\data\\\nngram 1={len(many) + 2}\n\n\\1-grams:\n-99 <s>\n-1 </s>\n{unigrams}\n\\end\\\n"
    words, sentences = bench.clips("child-words", 8), bench.clips("child-reading", 12)
    recognizer.warm_up()
    for model in bench.wide_models:  # a model's first grammar also builds its tables
        Task(GrammarSpec(phrases=listed[-1:]), recognizer.models[model])
    for name, spec, clips in [
        ("one of 10 words", GrammarSpec(phrases=listed[:10]), words),
        ("one of 500 words", GrammarSpec(phrases=listed), words),
        ("one of 20,000 words", GrammarSpec(phrases=many), words),
        ("a bigram over 2,616 words", grammar_of("child-reading"), sentences),
        ("a unigram over 20,000 words", GrammarSpec(arpa=arpa), sentences),
    ]:
        peer = Peer(spec)
        compiling, timers = [peer.compile_seconds], [peer.seconds]
        for model in bench.wide_models:
            start, task = perf_counter(), Task(spec, recognizer.models[model])
            compiling.append(perf_counter() - start)
            hear = partial(bench.recognizer.recognize, grammar=task, model=model, min_confidence=0)
            timers.append(partial(_hearing_time, hear))
        yield name, *(f"{span(a)}, {figure(b)}" for a, b in zip(compiling, speeds(timers, clips), strict=True))


def _hearing_time(hear: Callable[[bytes], object], clip: Clip) -> float:
    return timed(hear, clip.wav)


def routes(bench: Bench) -> Table:
    """Times real time on children's digits."""
    yield "routing", *names(bench.models)
    clips, models = bench.clips("child-digits", 30), Recognizer.load().models
    for routing in _ROUTINGS:
        able = [model for model in bench.models if routing in models[model].routings]
        timers = [bench.client.engine_timer(model=model, routing=routing) for model in able]
        found = dict(zip(able, map(figure, speeds(timers, clips)), strict=True))
        yield f"`{routing}`", *(found.get(model, "") for model in bench.models)


def threads(bench: Bench) -> Table:
    """The work that two threads do against one, and in brackets two processes, which is all that the machine has."""
    yield "task", *names(bench.wide_models)
    for task in ("commands", "child-digits", "child-reading"):
        clips, grammar = bench.clips(task, 20), bench.recognizer.compile(grammar_of(task).model_dump())
        cells = []
        for model in bench.wide_models:
            work = partial(_work_rate, partial(bench.recognizer.recognize, grammar=grammar, model=model), clips)
            work()
            rounds = [(work(), _in_threads(work), _in_processes(work)) for _ in range(_THREAD_ROUNDS)]
            threads, processes = (median(each[way] / each[0] for each in rounds) for way in (1, 2))
            cells.append(f"{threads:.2f} ({processes:.2f})")
        yield f"`{task}`", *cells


def _work_rate(hear: Callable[[bytes], object], clips: Sequence[Clip]) -> float:
    """Passes over the clips each second, taken over whole passes that last at least 0.3 s."""
    start, passes = perf_counter(), 0
    while perf_counter() - start < 0.3:
        for clip in clips:
            hear(clip.wav)
        passes += 1
    return passes / (perf_counter() - start)


def _in_threads(work: Callable[[], float]) -> float:
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda _: work(), range(2)))


def _in_processes(work: Callable[[], float]) -> float:
    fork = multiprocessing.get_context("fork")
    rates = fork.SimpleQueue()
    children = [fork.Process(target=lambda: rates.put(work())) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()
        if child.exitcode:
            raise RuntimeError("a process of the benchmark failed")
    return sum(rates.get() for _ in children)
