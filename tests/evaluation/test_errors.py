import random
import re
import shutil
import subprocess

import pytest

from engine.evaluation.errors import Counts, align_words, count_errors


def hsdi(reference, hypothesis):
    counts = count_errors(reference.split(), hypothesis.split())
    return counts.hits, counts.substitutions, counts.deletions, counts.insertions


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("a b c", "a b c", (3, 0, 0, 0)),
        ("a b c", "a x c", (2, 1, 0, 0)),
        ("a b c", "", (0, 0, 3, 0)),
        ("", "a b", (0, 0, 0, 2)),
        ("", "", (0, 0, 0, 0)),
        ("a b", "b c", (1, 0, 1, 1)),  # not two substitutions
        ("a b c", "c d e", (0, 3, 0, 0)),  # ties with one hit, two deletions and two insertions
        ("a b c d e", "d e x y z", (2, 0, 3, 3)),  # six errors, where edit distance finds five
    ],
)
def test_counts_are_sclites(reference, hypothesis, expected):
    assert hsdi(reference, hypothesis) == expected


def test_alignment_pairs_said_with_heard():
    pairs = align_words(["turn", "the", "lamp", "on"], ["turn", "lamp", "off"])
    assert pairs == [("turn", "turn"), ("the", None), ("lamp", "lamp"), ("on", "off")]


def test_counts_add_up():
    total = count_errors(["a", "b"], ["a", "b"]) + count_errors(["a", "b"], ["x", "b", "c"])
    assert total == Counts(hits=3, substitutions=1, insertions=1, strings=2, wrong_strings=1)
    assert total.word_error_rate == 0.5


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sclite (Debian's sctk)")
def test_random_strings_align_as_in_sclite(tmp_path):
    rng = random.Random(0)
    cases = [[rng.choices("abcde"[: 2 + i % 4], k=rng.randint(0, 12)) for _ in range(2)] for i in range(3000)]
    for side, name in enumerate(["ref", "hyp"]):
        (tmp_path / name).write_text("".join(f"{' '.join(case[side])} (s_{i})\n" for i, case in enumerate(cases)))
    command = ["sctk", "sclite", "-r", "ref", "trn", "-h", "hyp", "trn", "-i", "spu_id", "-o", "sgml", "stdout"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    paths = re.findall(r'<PATH id="\(s_(\d+)\)"[^>]*>(.*?)</PATH>', output, re.DOTALL)
    assert len(paths) == len(cases)
    for number, path in paths:
        steps = re.findall(r'[CSDI],(?:"(\w)")?,(?:"(\w)")?', path)
        assert align_words(*cases[int(number)]) == [(said or None, heard or None) for said, heard in steps]
