"""`allears evaluate`. The engine is imported on use, so that the other commands start quickly."""

import os
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import InputError


def evaluate(
    corpora: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Manifests or Kaldi data directories.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_DIR", help="Repeat to compare. By default, the best for each recording."),
    ] = None,
    routing: Annotated[
        list[str] | None,
        typer.Option(help="auto (default), none, cluster, generation, vtln or generation+vtln. Repeat to compare."),
    ] = None,
    generation: Annotated[str | None, typer.Option(help="Treat every speaker as child, adult or aged.")] = None,
    enrol: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METHOD",
            help="Adapt to each speaker's 'enrol' rows: auto, vtln, mllr, fmllr, map or mllr+map. "
            "'facts' tells only their age and the like, and 'none' (default) nothing. Repeat to compare.",
        ),
    ] = None,
    grammar: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FILE", help="By default, any sequence of the corpus's own words.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", dir_okay=False, help="Write the page.")] = None,
    json: Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write every figure.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Threads. By default, one a core.")] = None,
) -> None:
    """Score models on a corpus, and show whom they fail."""
    from rich.console import Console
    from rich.progress import Progress

    from engine.evaluation.outcomes import System
    from engine.evaluation.report import build_report
    from engine.evaluation.runner import run_systems
    from engine.evaluation.terminal import print_report
    from engine.language.grammar import BUILT_IN, read_grammar
    from engine.recognizer import Recognizer
    from engine.training.corpus import check_corpus, read_corpora

    if report and not find_spec("matplotlib"):
        raise InputError("--report needs matplotlib. Install it with: pip install 'allears[report]'")
    _check_outputs([path for path in (report, json) if path], corpora)
    settings = dict.fromkeys(product(model or [None], routing or ["auto"], [generation], enrol or ["none"]))
    systems = [System(*setting) for setting in settings]
    spec = None if grammar is None else BUILT_IN.get(grammar) or read_grammar(Path(grammar))
    utterances = read_corpora(corpora)
    check_corpus(utterances, None)

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Recognising", total=None)
        runs = run_systems(
            Recognizer.load(),
            systems,
            utterances,
            spec,
            jobs=jobs,
            progress=lambda done, total: progress.update(bar, completed=done, total=total),
        )
    findings = build_report(runs, grammar=grammar and Path(grammar).stem)
    print_report(findings, Console())
    if json:
        json.write_text(findings.to_json(), encoding="utf-8")
    if report:
        from engine.evaluation.page import render_page

        report.write_text(render_page(findings), encoding="utf-8")


def _check_outputs(outputs: list[Path], corpora: list[Path]) -> None:
    """Fail before the long run, not after it."""
    taken = {corpus.resolve() for corpus in corpora}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"Writing to {path} would overwrite another file of this run. Choose another name.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"Cannot write {path}. Check that its folder exists, and that you may write there.")
        taken.add(path.resolve())
