"""allears adapt"""

from typing import Annotated

import typer

from service.commands.flags import Corpora, Models, Out
from service.commands.progress import print_report, progress_bars
from service.settings import Settings
from service.validation import explained


def adapt(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The name or folder of the model to start from.")],
    corpora: Corpora,
    out: Out,
    method: Annotated[str, typer.Option(help="auto, vtln, mllr, fmllr, map or mllr+map.")] = "auto",
    models: Models = None,
) -> None:
    """Adapt a model to a group of speakers: an age band, a school, a call centre."""
    from engine.training.group import adapt_model
    from service.core import load_recognizer
    from service.options import AdaptOptions

    with explained(AdaptOptions, "Bad option"):
        options = AdaptOptions.model_validate({"method": method})
    recognizer, name = load_recognizer(Settings.read(models=models)).with_model(model)
    with progress_bars() as progress:
        report = adapt_model(recognizer, name, corpora, out, method=options.method, progress=progress)
    print_report(report, out)
