import re

import pytest

from engine.errors import CorpusError
from engine.frontend.features import delta_projection
from engine.training.recipe import BUILT_IN, make_recipe, read_recipe


@pytest.mark.parametrize("name", [path.stem for path in BUILT_IN.glob("*.toml")])
def test_each_built_in_recipe_is_valid(name):
    assert read_recipe(name).description


@pytest.mark.parametrize(("name", "values"), [("mahl", 39), ("kawai", 38), ("ogawa", 25), ("vtln", 9)])
def test_each_paper_has_its_own_feature_vector(name, values):
    recipe = read_recipe(name)
    assert not recipe.features.lda
    assert delta_projection(recipe.analysis.cepstra, recipe.features.terms).shape[1] == values


def test_a_file_changes_only_what_it_names_in_the_recipe_that_it_extends(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "mahl"\r\n[mixtures]\r\ngaussians = 32\r\n', "utf-8-sig")
    mine, mahl = read_recipe(str(tmp_path / "mine.toml")), read_recipe("mahl")
    assert (mine.mixtures.gaussians, mine.mixtures.baum_welch, mine.units) == (32, 4, mahl.units)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("colour", 1),
        ("extends", "nobody"),
        ("units.kinds", "words"),
        ("units.kind", "syllables"),
        ("units.states.two", 0),
        ("units.climb", 1),
        ("start_from", "en-phone"),
        ("cut.words", []),
        ("analysis.rat", 8000),
        ("analysis.rate", 0),
        ("analysis.rate", 22050),
        ("analysis.window", 25),
        ("analysis.cepstra", 35),
        ("features.terms", ["level", "level"]),
        ("mixtures.gaussians", float("nan")),
        ("augmentation.noise", 2),
        ("mmi.rounds", -1),
        ("mmi.scale", 0),
        ("voices.auto", "gender"),
        ("voices.ages.aged_from", 10),
        ("voices.ages.old", 70),
        ("decoding.rules.penalty", 1),
        ("decoding.rules.language", 0),
        ("decoding.rules.word_penalty", float("inf")),
        ("decoding.beam.width", -5),
        ("decoding.calibration.coefficients", [[1.0]]),
    ],
)
def test_an_unknown_key_or_a_bad_value_is_named_at_any_depth(name, value):
    for key in reversed(name.split(".")):
        value = {key: value}
    with pytest.raises(CorpusError, match=f"\n  {re.escape(name)}: "):
        make_recipe(value)


def test_a_missing_recipe_lists_the_built_in_ones_and_bad_toml_gives_its_line(tmp_path):
    with pytest.raises(CorpusError, match=r"kawai.*mahl"):
        read_recipe("kawaii")
    (tmp_path / "bad.toml").write_text("[units]\nkind = words\n")
    with pytest.raises(CorpusError, match="line 2"):
        read_recipe(str(tmp_path / "bad.toml"))
