"""A report as one HTML page, with no scripts and nothing to fetch. It needs matplotlib, the `report` extra."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from engine.evaluation import plots, wording
from engine.evaluation.bootstrap import MIN_SPEAKERS
from engine.evaluation.report import Report
from engine.evaluation.speakers import points


def render_page(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("engine.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"say": wording, "plots": plots, "points": points, "min_speakers": MIN_SPEAKERS}
    return environment.get_template("report.html").render(report=report)
