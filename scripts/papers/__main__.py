"""Print each paper's tables. Speech, models and results are kept, so a second run does only what is missing."""

import argparse
from importlib import import_module
from pathlib import Path

from scripts.papers.lab import Lab

PAPERS = ("ogawa", "mahl", "kawai", "vtln")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.papers", description=__doc__)
    parser.add_argument("papers", nargs="*", choices=PAPERS, metavar="PAPER", help=f"{', '.join(PAPERS)}; default: all")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--folder", type=Path, default=Path("build/papers"), help="remove it to start afresh")
    parser.add_argument("--jobs", type=int, help="training threads; default: one for each core")
    options = parser.parse_args()
    lab = Lab(options.folder.resolve(), options.split, options.jobs)
    for paper in options.papers or PAPERS:
        for table in import_module(f"scripts.papers.{paper}").tables(lab):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
