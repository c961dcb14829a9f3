"""Where the networks start from, and the order in which they learn: first the teacher, and then its pupil."""

from itertools import cycle, islice

import numpy as np
import safetensors
import torch

from engine.acoustics.hmms import Hmms
from engine.acoustics.tying import Tying
from engine.enrolment.changes import places_of
from engine.errors import CorpusError
from engine.model import Model
from engine.training.network.building import Trained
from engine.training.network.export import encoder_of, weights_of
from engine.training.network.fitting import fit
from engine.training.network.settings import Course
from engine.training.network.settings import Network as Settings
from engine.training.network.transformer import Network, Transformer, from_whisper
from engine.training.workshop import Shards, Workshop


def teach(shop: Workshop, settings: Settings, tying: Tying, examples: Shards, start: Model | None) -> Trained:
    torch.manual_seed(0)

    def through(name: str, network: Network, course: Course, teacher: Network | None) -> Network:
        shards = list(islice(cycle(examples), max(1, round(course.epochs * len(examples) / settings.copies))))
        with shop.stage(f"Training the {name}") as stage:
            checkpoint = shop.folder / f"{name}.safetensors"
            return fit(network, shards, course, checkpoint, teacher, lambda done: stage.advance(done, len(shards)))

    teacher = None
    if settings.teacher:
        teacher = through("teacher", _published(settings.teacher, tying), settings.teacher, None)
    pupil = _restored(start, settings.pupil, tying) if start else _published(settings.pupil, tying)
    return exported(through("pupil", pupil, settings.pupil, teacher))


@torch.no_grad()
def exported(network: Network) -> Trained:
    network = network.cpu()
    layers = network.tied(), (network.free.weight, network.free.bias)
    encoder = encoder_of({name: weight.numpy() for name, weight in network.transformer.state_dict().items()})
    return Trained(encoder, *(torch.column_stack(layer).numpy() for layer in layers))


def _published(course: Course, tying: Tying) -> Network:
    """From a Whisper model on the Hugging Face hub, which is downloaded once."""
    import huggingface_hub

    try:
        path = huggingface_hub.hf_hub_download(course.encoder, "model.safetensors")
    except (OSError, ValueError) as error:
        raise CorpusError(
            f"The encoder {course.encoder!r} is no model of ours, and could not be fetched from Hugging Face "
            f"({error}). Give `en`, a model's folder, or a name such as openai/whisper-base.en."
        ) from error
    with safetensors.safe_open(path, "pt") as file:
        weights = {key: file.get_tensor(key) for key in file.keys() if key.startswith("model.encoder.")}  # noqa: SIM118
    return Network(Transformer.of(from_whisper(weights), course.paired), torch.tensor(places_of(tying)).long())


@torch.no_grad()
def _restored(model: Model, course: Course, tying: Tying) -> Network:
    """A trained model's network. Its last layer is kept too, if it has these states."""
    parameters = model.parameters
    assert parameters.front_end.encoder
    weights = {name: torch.tensor(weight) for name, weight in weights_of(parameters.front_end.encoder).items()}
    network = Network(Transformer.of(weights, course.paired), torch.tensor(places_of(tying)).long())
    if tying is parameters.hmms.tying:
        free = _last_layer(parameters.free)
        for layer, rows in (network.free, free), (network.own, _last_layer(parameters.hmms) - free[network.parents]):
            layer.weight.copy_(rows[:, :-1])
            layer.bias.copy_(rows[:, -1])
    return network


def _last_layer(hmms: Hmms) -> torch.Tensor:
    assert hmms.outputs
    logits = hmms.outputs.logits(hmms.gaussians)
    return torch.tensor(np.hstack([logits[:, :-1] @ hmms.projection.T, logits[:, -1:]]))
