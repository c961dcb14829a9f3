"""`allears adapt`: a model for a group of speakers, from one that was trained on others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.adaptation.map import map_adapt
from engine.adaptation.speaker import Method
from engine.errors import CorpusError, InputError
from engine.recognizer import Recognizer
from engine.training import passes
from engine.training.corpus import check_corpus, read_corpora
from engine.training.material import Material
from engine.training.trainer import TrainingReport, durations
from engine.training.transcripts import Transcripts
from engine.training.workshop import Progress, open_workshop
from model_store.files import write_model


def adapt_model(
    recognizer: Recognizer,
    model: str,
    corpora: Sequence[Path],
    out: Path,
    *,
    method: Method = "auto",
    progress: Progress = lambda *_: None,
) -> TrainingReport:
    if method not in ("auto", "map"):
        raise InputError(f"A group cannot yet be adapted by {method}. Use map.")
    source = recognizer.models[model]
    parameters, lexicon = source.parameters, source.lexicon
    front_end, hmms = parameters.front_end, parameters.hmms
    utterances = read_corpora(corpora, lexicon=lexicon)
    check_corpus(utterances, lexicon)
    said = [lexicon.words(utterance.text) for utterance in utterances]
    transcripts = Transcripts(said, {word: lexicon.pronounce(word) for words in said for word in words})
    with open_workshop(out, (source.fingerprint, method), utterances, None, progress) as shop:
        material = Material(shop, utterances, durations(utterances), front_end.analysis)
        shards = material.cepstra("cepstra", material.audio, front_end)
        if front_end.bottleneck:
            shards = material.through("features", front_end.bottleneck, shards)
        aligned = shop.shards("alignment", partial(transcripts.align, hmms), shards)
        stats = passes.statistics(shop, "statistics", hmms, aligned)
        if not stats.occupancy.any():
            raise CorpusError("No recording could be aligned with its text. Check that they match.")
        hmms = replace(hmms, gaussians=map_adapt(hmms.gaussians, stats, tau=15, variances=True, weights=True))
        write_model(out, f"{source.description}; adapted by MAP", lexicon, replace(parameters, hmms=hmms))
        return TrainingReport.of(material, aligned, hmms.gaussians)
