"""PocketSphinx's speed on each task, on this machine: the unit in which the engine's speed is stated.

    pip install pocketsphinx
    python -m scripts.peer_speed test

It has its default weights, `bestpath` only for the ARPA grammar, and each utterance whole at 16 kHz.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pocketsphinx

from engine.language.grammar import GrammarSpec, build_grammar
from model_store.english import english_lexicon
from scripts.tasks import GRAMMARS, grammar_of, rows_of

_MOST_UTTERANCES = 50  # of each task, evenly spaced


def decoder_for(spec: GrammarSpec) -> Any:
    decoder = pocketsphinx.Decoder(lm=None, bestpath=bool(spec.arpa), loglevel="FATAL")
    for word, ways in build_grammar(spec, english_lexicon()).pronunciations.items():
        if not decoder.lookup_word(word):
            decoder.add_word(word, " ".join(ways[0]), False)
    if spec.arpa:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "task.lm")).write_text(spec.arpa)
            decoder.add_lm_file("task", str(path))
    else:
        rule = "<word>" if spec.phrases else "<word> " * spec.max_words if spec.max_words else "<word>+"
        words = " | ".join(spec.phrases or spec.words or ())
        decoder.add_jsgf_string("task", f"#JSGF V1.0; grammar task; public <said> = {rule}; <word> = {words};")
    decoder.activate_search("task")
    return decoder


def times_real_time(task: str, split: str) -> float:
    rows = [row for row in rows_of(task, split) if row.text and row.role != "enrol"]
    sounds = [row.load().resampled(16000) for row in rows[:: -(-len(rows) // _MOST_UTTERANCES)]]
    coded = [np.clip(sound.samples * 32768, -32768, 32767).astype(np.int16).tobytes() for sound in sounds]
    decoder = decoder_for(grammar_of(task))
    start = time.process_time()
    for samples in coded:
        decoder.start_utt()
        decoder.process_raw(samples, full_utt=True)
        decoder.end_utt()
        decoder.hyp()
    return sum(sound.duration for sound in sounds) / (time.process_time() - start)


if __name__ == "__main__":
    for name in GRAMMARS:
        print(json.dumps({"task": name, "x_realtime": round(times_real_time(name, sys.argv[1]), 1)}), flush=True)
