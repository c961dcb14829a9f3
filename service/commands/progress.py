"""How training shows its progress and its outcome."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from engine.training.trainer import TrainingReport


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A callback for (stage, done, total): a bar for each stage on a terminal, and a line for each in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    stages: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
                if not console.is_terminal:
                    typer.echo(stage, err=True)
            bars.update(stages[stage], completed=done, total=total)

        yield show


def print_report(report: TrainingReport, out: Path) -> None:
    if report.unaligned:
        typer.echo(f"Left out {len(report.unaligned)} that would not align. Check that each has the right text:")
        typer.echo("\n".join(f"  {origin}" for origin in report.unaligned))
    if report.unheard:
        typer.echo(f"The speech never has these, so the model will seldom hear them: {' '.join(report.unheard)}")
    typer.echo(
        f"Wrote {out}: {report.states:,} states and {report.gaussians:,} Gaussians, "
        f"from {60 * report.hours:,.1f} minutes of audio.\n"
        f"Try it with: allears recognize FILE --model {quote(str(out))}"
    )
