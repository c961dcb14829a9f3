"""A tiny network of Whisper's shape goes the whole way: training, export, recognition, enrolment and training again."""

from copy import deepcopy
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import safetensors.numpy

from engine.acoustics.tying import LEFT, RIGHT, SILENCE, STEP, UNIT
from engine.errors import CorpusError
from engine.frontend.audio import Audio
from engine.frontend.bands import bands_of
from engine.frontend.encoder import CONTEXT, WINDOW, Encoder
from engine.frontend.spectrum import Analysis, spectrum_of
from engine.language.lexicon import Lexicon, write_lexicon
from engine.recognizer import Recognizer
from engine.search.decode import contexts_of
from engine.training.group import adapt_model
from engine.training.recutting import shuffled, word_spans
from engine.training.shards import Take
from model_store.files import read_model
from tests.synthetic import ENGLISH_DIGITS, MAN, SWEDISH_DIGITS, make_sentences, make_voices, say_text, write_corpus
from tests.training.trained import PLAIN, share_right, trained

torch = pytest.importorskip("torch")

from engine.training.network import fitting, sequence  # noqa: E402
from engine.training.network.examples import BANDS, GAP, ROW, Examples  # noqa: E402
from engine.training.network.export import encoder_of, weights_of  # noqa: E402
from engine.training.network.settings import Course  # noqa: E402
from engine.training.network.transformer import Network, Transformer  # noqa: E402

WIDTH = 64
torch.set_num_threads(1)


def whisper_weights():
    shapes = {"conv1": (WIDTH, BANDS, 3), "conv2": (WIDTH, WIDTH, 3), "embed_positions": (1500, WIDTH)}
    shapes |= {f"layers.0.self_attn.{name}_proj": (WIDTH, WIDTH) for name in ("q", "k", "v", "out")}
    shapes |= {"layers.0.fc1": (4 * WIDTH, WIDTH), "layers.0.fc2": (WIDTH, 4 * WIDTH)}
    rng = np.random.default_rng(0)
    weights = {name: 0.05 * rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    norms = "layer_norm", "layers.0.self_attn_layer_norm", "layers.0.final_layer_norm"
    weights |= {name: np.ones(WIDTH, np.float32) for name in norms}
    return {
        f"model.encoder.{name}.{kind}": value
        for name, weight in weights.items()
        for kind, value in (("weight", weight), ("bias", np.zeros(len(weight), np.float32)))
    }


def recipe(encoder, epochs, **more):
    pupil = {"encoder": str(encoder), "epochs": epochs, "rate": 3e-3, "rows": 1, "frozen": 0, "dropout": 0, "masks": 0}
    return PLAIN | {"network": {"aligner": "en-fast", "copies": 2, "pupil": pupil} | more}


@pytest.fixture(scope="module")
def swedish(tmp_path_factory):
    """A manifest, and a lexicon in another phone set."""
    folder = tmp_path_factory.mktemp("swedish")
    write_lexicon(Lexicon.from_entries(SWEDISH_DIGITS), folder / "sampa.txt")
    sentences = make_sentences(SWEDISH_DIGITS, 7, lengths=(2, 3))
    return write_corpus(folder, SWEDISH_DIGITS, sentences, make_voices(9)), folder / "sampa.txt"


@pytest.fixture(scope="module")
def tiny(swedish, tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    safetensors.numpy.save_file(whisper_weights(), folder / "whisper.safetensors")
    settings = recipe("made/up", 14)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.hf_hub_download", lambda *_: folder / "whisper.safetensors")
        trained(swedish[0], folder / "tiny", settings, lexicon=swedish[1])
    return folder / "tiny"


def test_a_published_encoder_learns_a_new_phone_set(tiny):
    assert share_right(read_model(tiny), SWEDISH_DIGITS) > 0.7


def test_a_trained_network_is_the_start_of_another_with_its_own_states(tiny, digits, tmp_path):
    model, report = trained(digits, tmp_path / "english", recipe(tiny, 1))
    assert model.parameters.hmms.tying.size == report.states == 2500
    before, after = (weights_of(each.parameters.front_end.encoder) for each in (read_model(tiny), model))
    assert 0.9 < np.corrcoef(before["second.weight"].ravel(), after["second.weight"].ravel())[0, 1] < 0.9999


@pytest.mark.parametrize("method", ["auto", "fmllr"])
def test_a_group_adapts_a_network(tiny, swedish, tmp_path, method):
    adapt_model(Recognizer({"tiny": read_model(tiny)}), "tiny", [swedish[0]], tmp_path / "group", method=method)
    adapted = read_model(tmp_path / "group")
    assert not np.array_equal(adapted.scorer("all").matrix, read_model(tiny).scorer("all").matrix)
    assert share_right(adapted, SWEDISH_DIGITS) > 0.7


def test_a_cepstral_model_is_refused_as_a_start(digits, tmp_path):
    with pytest.raises(CorpusError, match="'en-fast', which has no network"):
        trained(digits, tmp_path / "out", recipe("en-fast", 1))


@pytest.mark.parametrize("paired", [None, 0, 1])
def test_the_int8_graph_agrees_with_pytorch_and_packed_examples_do_not_hear_each_other(paired):
    torch.manual_seed(0)
    transformer, bands = Transformer(WIDTH, 2, paired).requires_grad_(False), torch.randn(1, 104, BANDS)
    transformer.positions.normal_()
    for layer in transformer.pairs.values():
        layer.reset_parameters()
    packed = transformer(bands, (torch.arange(104) // 4 != 10)[None])[0, 44:].numpy()
    weights = {name: weight.numpy() for name, weight in transformer.state_dict().items()}
    encoder = encoder_of(weights)
    assert (encoder._run(bands[0, 44:].numpy()) - packed).std() < 0.04 * packed.std()
    for name, weight in weights_of(encoder).items():
        np.testing.assert_allclose(weight, weights[name], atol=0.002)
    assert all(len(encoder._run(bands[0, :frames].numpy())) >= frames for frames in range(1, 6))


def test_a_network_can_be_paired_once_and_then_stays_so():
    weights = Transformer(WIDTH, 2).state_dict()
    paired = Transformer.of(weights, 1)
    assert torch.equal(paired.exit.weight, weights["exit.weight"].repeat(2, 1))
    assert all(list(Transformer.of(paired.state_dict(), asked).pairs) == ["1"] for asked in (None, 0))


def test_pairing_past_the_last_layer_is_refused():
    with pytest.raises(CorpusError, match="`paired` is 2, and the encoder has 2 layers"):
        Transformer.of(Transformer(WIDTH, 2).state_dict(), 2)


def paths_through(labels, states, folder):
    example = 0, np.zeros((len(labels), BANDS)), np.array(labels)
    return sequence.Paths.counted([Examples.packed([example]).write(folder / "shard")], states, "cpu")


def test_state_posteriors_are_sums_over_every_path(tmp_path):
    torch.manual_seed(0)
    paths, chances = paths_through([0, 0, 1, 2, 2, 0, 2, 0], 3, tmp_path), torch.rand(1, 4, 3)
    moves = np.array([[1, 0.5, 0.5], [0, 1, 1], [1, 0, 1]])
    expected = np.zeros((4, 3))
    for path in map(np.array, product(range(3), repeat=4)):
        expected[range(4), path] += chances[0].numpy()[range(4), path].prod() * moves[path[:-1], path[1:]].prod()
    np.testing.assert_allclose(paths.posteriors(chances)[0], expected / expected.sum(1, keepdims=True), atol=2e-3)


def test_mmi_minds_a_wrong_sound_but_neither_a_late_boundary_nor_a_gap(tmp_path):
    labels = np.repeat([0, 1, 0, 2], 16)
    paths, states = paths_through(labels, 3, tmp_path), torch.tensor(np.append(labels[:60], [GAP] * 4))[None]

    def slopes(heard):
        logits = (40.0 * torch.eye(3)[heard])[None].requires_grad_()
        paths.loss(logits, states).backward()
        return 64 * logits.grad[0]

    assert slopes(np.roll(labels, 2).clip(0, np.repeat([0, 2], [2, 62]))).abs().max() < 0.05
    wrong = slopes(np.repeat([0, 2, 0, 2], 16))
    np.testing.assert_allclose(wrong[24], [0, -1, 1], atol=0.05)
    assert not wrong[60:].any()


def test_long_audio_is_heard_in_windows_that_look_only_a_little_ahead(tiny, monkeypatch):
    encoder, rng = read_model(tiny).parameters.front_end.encoder, np.random.default_rng(0)
    audio = say_text(" ".join(list(SWEDISH_DIGITS) * 6), SWEDISH_DIGITS, MAN, rng)[0]
    spectrum, windows = spectrum_of(audio, Analysis()), []
    monkeypatch.setattr(type(encoder), "_run", lambda _, bands: windows.append(len(bands)) or bands)
    monkeypatch.setattr("engine.frontend.encoder.near_sound", lambda _, loud: np.ones_like(loud))
    whole = encoder.features(spectrum, Analysis(), 0.0, slice(None))
    assert len(whole) == len(spectrum.power) > 2 * WINDOW >= 2 * max(windows)
    assert sum(windows) == len(whole) + (len(windows) - 1) * sum(CONTEXT)
    np.testing.assert_allclose(
        encoder.features(spectrum, Analysis(), 0.0, slice(900, 1500)), whole[900:1500], atol=1e-5
    )


def test_a_pause_is_passed_over_but_a_faint_hiss_in_it_is_heard(monkeypatch):
    time, rng, heard = np.arange(48000) / 16000, np.random.default_rng(0), []
    vowel = 0.3 * np.sin(2 * np.pi * 400 * time) * (abs(time - 0.75) < 0.25)
    hiss = 0.004 * np.sin(2 * np.pi * np.outer(time, rng.uniform(5000, 7500, 30))).mean(1) * (abs(time - 2.1) < 0.1)
    audio = Audio((vowel + hiss + 1e-4 * rng.standard_normal(len(time))).astype(np.float32), 16000)
    spectrum = spectrum_of(audio, Analysis())
    monkeypatch.setattr(Encoder, "_run", lambda _, bands: heard.append(len(bands)) or bands)
    features = Encoder(np.empty(0)).features(spectrum, Analysis(), 0.0, slice(None))
    same = (features == bands_of(spectrum, Analysis())).all(axis=1)
    assert not spectrum.speech[200:220].any()
    assert same[np.r_[45:105, 195:225]].all()
    assert heard[0] < 115
    assert (features[115:185] == features[115]).all()


def test_shuffled_words_keep_their_sounds_and_take_their_new_neighbours():
    recognizer, rng = Recognizer.load(), np.random.default_rng(0)
    model, text = recognizer.models["en-fast"], "one two three four five"
    audio = say_text(text, ENGLISH_DIGITS, MAN, rng)[0]
    path = recognizer.hear(audio, model).align(text.split()).lattice.best
    take = Take(0, audio, contexts_of(path, model.parameters.hmms.tying))

    def words(contexts):
        steps = (contexts[start:end, [UNIT, STEP]].tolist() for start, end in word_spans(contexts))
        return [[unit for (unit, _), _ in groupby(own)] for own in steps]

    orders = [shuffled(take, rng).contexts for _ in range(10)]
    assert any(words(contexts) != words(take.contexts) for contexts in orders)
    for contexts in orders:
        assert sorted(words(contexts)) == sorted(words(take.contexts))
        for before, after in (contexts[at : at + 2] for at in np.flatnonzero(np.diff(contexts[:, UNIT]))):
            assert before[UNIT] == SILENCE or before[RIGHT] == after[UNIT]
            assert after[UNIT] == SILENCE or after[LEFT] == before[UNIT]


def test_an_anchor_keeps_the_pretrained_layers_near_their_start_and_leaves_the_new_ones_free(tmp_path):
    rng = np.random.default_rng(0)
    example = 0, rng.random((ROW, BANDS), np.float32), rng.integers(6, size=ROW)
    shards = [Examples.packed([example]).write(tmp_path / "shard")] * 12

    def moves(anchor):
        torch.manual_seed(0)
        start, course = (
            Network(Transformer(WIDTH, 1), torch.arange(6) // 2),
            Course(rate=0.01, rows=1, frozen=0, anchor=anchor),
        )
        end = fitting.fit(deepcopy(start), shards, course, tmp_path / str(anchor)).state_dict()
        return [(end[name] - start.state_dict()[name]).std() for name in ("transformer.second.weight", "own.weight")]

    (old, new), (held_old, held_new) = moves(0), moves(100)
    assert held_old < 0.5 * old
    assert held_new > 0.7 * new


def test_a_run_that_was_stopped_ends_as_one_that_was_not(tmp_path, monkeypatch):
    rng, course = np.random.default_rng(0), Course(rate=1e-3, rows=1, frozen=1, sequence=0.25)
    example = 0, rng.random((ROW, BANDS), np.float32), rng.integers(6, size=ROW)
    shards = [Examples.packed([example]).write(tmp_path / "shard")] * 8
    monkeypatch.setattr(fitting, "_SAVE_SECONDS", 0)

    def fit(name, advance=lambda _: None, course=course):
        torch.manual_seed(0)
        pupil, teacher = (Network(Transformer(WIDTH, 1), torch.arange(6) // 2) for _ in range(2))
        return fitting.fit(pupil, shards, course, tmp_path / name, teacher, advance).own.weight

    def stop(_):
        if (tmp_path / "stopped").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit("stopped", stop)
    assert torch.equal(fit("stopped"), whole := fit("whole"))
    assert not torch.equal(fit("slower", course=replace(course, rate=1e-4)), whole)
    assert not torch.equal(fit("by frames", course=replace(course, sequence=0)), whole)
