"""The `allears` command."""

import sys

import typer

from engine.errors import InputError
from service.commands.adapt import adapt
from service.commands.evaluate import evaluate
from service.commands.recognize import recognize
from service.commands.serve import serve
from service.commands.train import train

app = typer.Typer(
    help="Grammar-based speech recognition for children, older people and telephone callers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve, recognize, train, adapt, evaluate):
    app.command()(command)


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"allears: {error}")
    except OSError as error:
        sys.exit(f"allears: {error.filename}: {error.strerror}" if error.filename else f"allears: {error}")
