import pytest

from engine.adaptation.speaker import Facts
from engine.errors import CorpusError, InputError
from engine.training.group import adapt_model
from tests.enrolment.voices import ACCENTED, fit, recordings, small
from tests.synthetic import CHILD, ENGLISH_DIGITS, MAN, make_sentences, make_voices, write_corpus

TOO_LONG = "seven " * 200


@pytest.fixture(scope="module")
def region(tmp_path_factory):
    """Three speakers with one accent. The last row has the wrong text."""
    voices, sentences = make_voices(3, kinds=[ACCENTED]), make_sentences(ENGLISH_DIGITS, 4, lengths=(3, 4))
    manifest = write_corpus(tmp_path_factory.mktemp("region"), ENGLISH_DIGITS, sentences, voices)
    rows = manifest.read_text("utf-8").splitlines()
    manifest.write_text("\n".join([*rows[:-1], rows[-1].replace(sentences[-1], TOO_LONG)]), "utf-8")
    return manifest


def adapted(model, corpus, out, method):
    report = adapt_model(small(model), model, [corpus], out, method=method)
    return *small(model).with_model(str(out)), report


@pytest.mark.parametrize("model", ["routed", "words"])
@pytest.mark.parametrize("method", ["auto", "mllr", "fmllr", "map", "mllr+map"])
def test_a_new_speaker_of_the_group_fits_better(region, tmp_path, model, method):
    recognizer, name, report = adapted(model, region, tmp_path / "ours", method)
    (right, likelihood), before = fit(recognizer, name, ACCENTED), fit(recognizer, model, ACCENTED)
    assert right >= before[0]
    assert likelihood > before[1]
    assert report.unaligned == ["corpus.csv:13"]
    assert not (tmp_path / "ours/.training").exists()


@pytest.mark.parametrize("method", ["auto", "vtln", "fmllr"])
def test_the_result_still_routes_and_enrols(region, tmp_path, method):
    recognizer, name, _ = adapted("routed", region, tmp_path / "ours", method)
    model = recognizer.models[name]
    assert model.routings == recognizer.models["routed"].routings
    child, man = (recognizer.hear(recordings(voice, 1)[0].audio, model).choice for voice in (CHILD, MAN))
    assert (child.groups, man.groups) == (("child",), ("adult",))
    assert child.warp < man.warp
    assert recognizer.adapt(name, Facts(), recordings(CHILD, 2), "mllr").transforms


def test_a_model_with_no_warping_refuses_vtln(region, tmp_path):
    with pytest.raises(InputError, match="no vtln"):
        adapted("words", region, tmp_path / "ours", "vtln")


def test_a_corpus_that_does_not_align_is_refused(region, tmp_path):
    header, *_, wrong = region.read_text("utf-8").splitlines()
    region.with_name("wrong.csv").write_text(f"{header}\n{wrong}\n", "utf-8")
    with pytest.raises(CorpusError, match="could be aligned"):
        adapted("words", region.with_name("wrong.csv"), tmp_path / "ours", "auto")
