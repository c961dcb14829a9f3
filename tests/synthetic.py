"""A small formant synthesiser, so that training and adaptation can be tested with no recordings.

Each phone is a few targets. Formants glide from one target to the next, which gives phones a context, and a
voice scales all frequencies alike, as a shorter vocal tract does.
"""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.ndimage
import soundfile

from engine.frontend.audio import Audio

RATE = 16000
STEP = 0.01  # seconds between spectra


@dataclass(frozen=True)
class Voice:
    pitch: float = 120
    tract_scale: float = 1.0  # multiplies every formant: 1 for a man, about 1.3 for a small child
    age: float | None = None
    gender: str | None = None
    tempo: float = 1.0
    accent: tuple[float, float, float] = (1, 1, 1)  # multiplies F1 to F3 apart, which no warp can undo
    name: str = ""


MAN = Voice(115, 1.0, 35, "m", name="man")
WOMAN = Voice(205, 1.15, 32, "f", name="woman")
CHILD = Voice(285, 1.32, 6, "f", tempo=0.9, name="child")
ELDER = Voice(135, 0.96, 74, "m", tempo=0.85, name="elder")


def make_voices(count, seed=0, kinds=(MAN, WOMAN, CHILD)):
    """Different speakers, each near one of `kinds` in turn."""
    rng = np.random.default_rng(seed)
    return [
        Voice(
            kind.pitch * rng.normal(1, 0.08),
            kind.tract_scale * rng.normal(1, 0.025),
            kind.age and round(kind.age * rng.uniform(0.85, 1.15)),
            kind.gender,
            kind.tempo * rng.normal(1, 0.05),
            tuple(kind.accent * rng.normal(1, 0.015, 3)),
            f"{kind.name}-{seed}-{number}",
        )
        for number in range(count)
        for kind in [kinds[number % len(kinds)]]
    ]


class Target(NamedTuple):
    seconds: float
    f1: float
    f2: float
    f3: float
    voicing: float = 1
    hiss: float = 0
    hiss_centre: float = 3000
    hiss_width: float = 2000


def _diphthong(start, end):
    return [Target(0.1, *start), Target(0.08, *end)]


def _stop(locus, burst, *, voiced):
    closure = Target(0.05, 200, *locus, 0.06 if voiced else 0)
    release = Target(0.02, 300, *locus, 0.2 if voiced else 0, 0.4, *burst)
    return [closure, release] if voiced else [closure, release, Target(0.03, 400, *locus, 0, 0.12, *burst)]


def _fricative(locus, level, noise, *, voiced):
    return [Target(0.08 if voiced else 0.11, 260, *locus, 0.25 * voiced, level * (0.6 if voiced else 1), *noise)]


_LIPS, _TEETH, _RIDGE, _PALATE, _VELUM = (900, 2150), (1400, 2750), (1700, 2650), (1900, 2500), (2000, 2300)
_VOWELS = {
    "IY": (280, 2280, 3000),
    "IH": (400, 1950, 2550),
    "EH": (540, 1800, 2480),
    "AE": (680, 1680, 2400),
    "AH": (620, 1220, 2450),
    "AA": (750, 1080, 2500),
    "AO": (570, 830, 2450),
    "UH": (440, 1040, 2250),
    "UW": (300, 880, 2250),
    "ER": (480, 1350, 1680),
}
SOUNDS = {
    **{vowel: [Target(0.13, *formants)] for vowel, formants in _VOWELS.items()},
    "EY": _diphthong((480, 1950, 2550), (320, 2220, 2850)),
    "AY": _diphthong((720, 1200, 2500), (400, 1950, 2550)),
    "OY": _diphthong((550, 850, 2400), (380, 1900, 2500)),
    "AW": _diphthong((720, 1300, 2480), (430, 920, 2350)),
    "OW": _diphthong((540, 1000, 2350), (380, 780, 2300)),
    "W": [Target(0.07, 290, 620, 2150, 0.5)],
    "Y": [Target(0.07, 250, 2150, 3150, 0.5)],
    "R": [Target(0.07, 330, 1060, 1400, 0.55)],
    "L": [Target(0.07, 340, 1080, 2900, 0.55)],
    "M": [Target(0.08, 230, 1050, 2100, 0.3)],
    "N": [Target(0.08, 230, 1550, 2650, 0.3)],
    "NG": [Target(0.08, 230, 2100, 2500, 0.3)],
    "HH": [Target(0.07, 500, 1500, 2500, 0, 0.08, 1500, 1500)],
}
for _pair, _locus, _burst in [("PB", _LIPS, (800, 1200)), ("TD", _RIDGE, (3800, 1800)), ("KG", _VELUM, (2000, 600))]:
    SOUNDS |= {phone: _stop(_locus, _burst, voiced=phone == _pair[1]) for phone in _pair}
for _pair, _locus, _level, _noise in [
    (("F", "V"), _LIPS, 0.06, (2000, 8000)),
    (("TH", "DH"), _TEETH, 0.05, (5500, 4000)),
    (("S", "Z"), _RIDGE, 0.3, (5200, 1500)),
    (("SH", "ZH"), _PALATE, 0.35, (2700, 1000)),
]:
    SOUNDS |= {phone: _fricative(_locus, _level, _noise, voiced=phone == _pair[1]) for phone in _pair}
SOUNDS |= {"CH": SOUNDS["T"][:2] + SOUNDS["SH"], "JH": SOUNDS["D"] + SOUNDS["ZH"]}
ARPABET = tuple(sorted(SOUNDS))

# Swedish phones in SAMPA, by the nearest of the sounds above.
_SWEDISH = {"n": "N", "O": "AO", "l": "L", "E": "EH", "t": "T", "v": "V", "o:": "OW", "r": "R", "e:": "EY", "f": "F"}
_SWEDISH |= {"y:": "IY", "a": "AA", "m": "M", "k": "K", "s": "S", "x": "SH", "}:": "UW", "i:": "IY", "U": "UH"}
SOUNDS |= {phone: SOUNDS[sound] for phone, sound in _SWEDISH.items()}


def _lexicon(text):
    return {word: (tuple(phones),) for word, *phones in map(str.split, text.split(","))}


# Each maps a word to its pronunciations, as `Lexicon.from_entries` takes them.
ENGLISH_DIGITS = _lexicon(
    "zero Z IH R OW, one W AH N, two T UW, three TH R IY, four F AO R, five F AY V, six S IH K S, "
    "seven S EH V AH N, eight EY T, nine N AY N"
)
SWEDISH_DIGITS = _lexicon(
    "noll n O l, ett E t, två t v o:, tre t r e:, fyra f y: r a, fem f E m, sex s E k s, sju x }:, "
    "åtta O t a, nio n i: U"
)


def say(phones_by_word, voice, rng, rate=16000, pause=0.1, *, margin=0.2):
    """The audio, and each word's (start, end).

    Words are about `pause` seconds apart, and run together where it is 0. Room noise lasts `margin` at each end.
    """
    targets, times = _plan(phones_by_word, voice, rng, pause, margin)
    hop = round(STEP * RATE)
    hertz = scipy.fft.rfftfreq(2 * hop, 1 / RATE).astype(np.float32) / np.float32(voice.tract_scale)
    formants = scipy.ndimage.gaussian_filter1d(targets[:, 1:4], 1.3, axis=0, mode="nearest") * voice.accent
    voicing, hiss, centre, width = targets[:, 4:].T[..., None]

    length = (len(targets) + 1) * hop
    buzz = _pulses(voice.pitch, length, rng) + 0.05 * rng.standard_normal(length)
    spectra = _analyse(buzz, hop) * voicing * _unit(_vocal_tract(formants.astype(np.float32), hertz))
    spectra += _analyse(rng.standard_normal(length), hop) * hiss * _unit(_resonance(hertz, centre, width))

    halves = (scipy.fft.irfft(spectra) * _window(hop)).reshape(-1, 2, hop)
    samples = np.r_[halves[0, 0], (halves[1:, 0] + halves[:-1, 1]).ravel(), halves[-1, 1]][hop // 2 : -hop // 2]
    samples = samples * rng.uniform(0.04, 0.08) + rng.normal(0, 2e-4, len(samples))
    return Audio(samples.clip(-1, 1).astype(np.float32), RATE).resampled(rate), times


def say_text(text, lexicon, voice, rng, **options):
    """`say` with each word's first pronunciation. `lexicon` maps words to pronunciations."""
    return say([lexicon[word][0] for word in text.split()], voice, rng, **options)


def make_sentences(lexicon, count, seed=0, lengths=(1, 4)):
    """Random strings of words, in which each word is used about as often as any other."""
    rng = np.random.default_rng(seed)
    words = (word for _ in range(count * lengths[1]) for word in rng.permutation(list(lexicon)))
    return [" ".join(next(words) for _ in range(n)) for n in rng.integers(*lengths, size=count, endpoint=True)]


def write_corpus(folder, lexicon, sentences, voices, seed=0, *, rate=16000, name="corpus"):
    """Each voice says each sentence, with or without pauses. Returns the path of the manifest."""
    rng = np.random.default_rng(seed)
    manifest = Path(folder) / f"{name}.csv"
    (manifest.parent / name).mkdir(parents=True, exist_ok=True)
    with manifest.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["audio", "text", "speaker", "age", "gender"])
        for number, voice in enumerate(voices):
            for line, text in enumerate(sentences):
                audio, _ = say_text(text, lexicon, voice, rng, rate=rate, pause=rng.choice([0, 0.08, 0.2]))
                path = f"{name}/{number}-{line}.wav"
                soundfile.write(manifest.parent / path, audio.samples, rate)
                rows.writerow([path, text, voice.name or f"voice-{number}", voice.age, voice.gender])
    return manifest


def _plan(phones_by_word, voice, rng, pause, margin):
    """One row of `Target` for each step, and each word's start and end."""
    silence = Target(0, 500, 1500, 2500, 0)
    steps, times = [silence] * max(1, round(margin / STEP)), []
    for phones in phones_by_word:
        steps += [silence] * round(pause * rng.uniform(0.7, 1.3) / STEP) if times else []
        start = len(steps)
        for target in (target for phone in phones for target in SOUNDS[phone]):
            said = np.array(target) * (1 + rng.normal(0, 1, 8) * [0.12, 0.03, 0.025, 0.02, 0.1, 0.1, 0.03, 0])
            steps += [said] * max(1, round(said[0] / voice.tempo / STEP))
        times.append((start * STEP, len(steps) * STEP))
    return np.array(steps + [silence] * max(1, round(margin / STEP)), np.float32), times


def _pulses(pitch, length, rng):
    """A pulse train of unit power, whose pitch wavers and falls."""
    time = np.arange(length) / RATE
    contour = np.linspace(1.08, 0.92, length) + 0.05 * np.sin(2 * np.pi * (1.7 * time + rng.random()))
    phase = np.cumsum(pitch * contour / RATE)
    places = np.interp(np.arange(1, phase[-1]), phase, np.arange(length))
    taps = places.astype(int)[:, None] + np.arange(-7, 9)
    offsets = taps - places[:, None]
    pulses = np.zeros(length)
    np.add.at(pulses, taps.clip(0, length - 1), np.sinc(offsets) * np.cos(np.pi * offsets / 16) ** 2)
    return pulses * np.sqrt(RATE / pitch)


def _vocal_tract(formants, hertz):
    """(steps, bins): three moving resonances and three fixed ones, each weaker than the last."""
    peaks = zip([*formants.T[..., None], 3500, 4500, 5600], [1, 0.55, 0.3, 0.14, 0.07, 0.04], strict=True)
    return sum(gain * _resonance(hertz, centre, 140 + centre / 15) for centre, gain in peaks) + 0.002


def _resonance(hertz, centre, width):
    return 1 / (1 + (2 * (hertz - centre) / width) ** 2)


def _unit(gains):
    """Scaled so that white noise keeps its power."""
    return gains / np.sqrt(np.mean(gains**2, axis=-1, keepdims=True))


def _window(hop):
    return np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))


def _analyse(source, hop):
    frames = np.lib.stride_tricks.sliding_window_view(source.astype(np.float32), 2 * hop)[::hop]
    return scipy.fft.rfft(frames * _window(hop))
