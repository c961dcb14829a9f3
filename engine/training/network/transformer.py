"""The network as PyTorch trains it: Whisper's encoder, a narrow layer of features, and a score for each state."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.errors import CorpusError
from engine.frontend.bands import BANDS

FEATURES = 128
HEAD = 64
"""The width of one head of attention."""
POSITIONS = 512
"""The most steps that it hears at once. A step is two frames."""


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention, self.before_widening = nn.LayerNorm(width), nn.LayerNorm(width)
        self.questions, self.answers = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, steps: Tensor, run: Tensor, dropout: float) -> Tensor:
        heard = _attend(self.questions(self.before_attention(steps)), run)
        steps = steps + functional.dropout(self.answers(heard), dropout)
        return steps + functional.dropout(
            self.narrow(functional.gelu(self.widen(self.before_widening(steps)))), dropout
        )


def _attend(questions: Tensor, run: Tensor) -> Tensor:
    """Within each run of steps. A GPU is fastest with a mask, and a CPU with one run at a time."""
    parts = questions.unflatten(2, (3, -1, HEAD))
    if not questions.is_cpu:
        together = run[:, None, :, None] == run[:, None, None, :]
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(query, key, value, together).transpose(1, 2).flatten(2)
    lengths = torch.cat([row.unique_consecutive(return_counts=True)[1] for row in run]).tolist()
    runs = (each.permute(1, 2, 0, 3).contiguous() for each in parts.flatten(0, 1).split(lengths))
    heard = [((query * HEAD**-0.5 @ key.mT).softmax(-1) @ value).transpose(0, 1) for query, key, value in runs]
    return torch.cat(heard).reshape(*run.shape, -1)


class Pairing(nn.Linear):
    """Two steps as one: their mean, and a learnt change to it. As one matrix, the change would be lost in rounding."""

    def __init__(self, width: int) -> None:
        super().__init__(2 * width, width)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, steps: Tensor) -> Tensor:
        pairs = steps.unflatten(1, (-1, 2))
        return pairs.mean(2) + super().forward(pairs.flatten(2))


class Transformer(nn.Module):
    """Everything that does not depend on the states. From layer `paired` on, a step is four frames."""

    def __init__(self, width: int, layers: int, paired: int | None = None) -> None:
        super().__init__()
        self.first, self.second = nn.Conv1d(BANDS, width, 3, padding=1), nn.Conv1d(width, width, 3, 2, padding=1)
        self.positions = nn.Parameter(torch.zeros(POSITIONS, width), requires_grad=False)
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.pairs = nn.ModuleDict({} if paired is None else {str(paired): Pairing(width)})
        self.last_norm, self.exit = nn.LayerNorm(width), nn.Linear(width, (4 if self.pairs else 2) * FEATURES)

    @classmethod
    def of(cls, weights: Mapping[str, Tensor], paired: int | None = None) -> Self:
        """With these weights, and new ones where they leave any out."""
        paired = next((int(name.split(".")[1]) for name in weights if name.startswith("pairs.")), paired)
        layers = sum(name.endswith("widen.bias") for name in weights)
        if paired is not None and paired >= layers:
            raise CorpusError(f"The recipe's `paired` is {paired}, and the encoder has {layers} layers. Give less.")
        transformer = cls(len(weights["first.bias"]), layers, paired)
        own = transformer.state_dict()
        for name in {"exit.weight", "exit.bias"} & weights.keys():  # a newly paired step begins as two that are alike
            own[name] = torch.cat([weights[name]] * (len(own[name]) // len(weights[name])))
        transformer.load_state_dict(own | {name: weights[name] for name in weights if not name.startswith("exit.")})
        return transformer

    def freeze(self, layers: int) -> None:
        """Keep the first few as they are: the convolutions count as one."""
        for layer in [nn.ModuleList([self.first, self.second]), *self.blocks][:layers]:
            layer.requires_grad_(False)

    def forward(self, bands: Tensor, real: Tensor, dropout: float = 0.0) -> Tensor:
        """Features (rows, frames, FEATURES). Each run of `real` frames is heard as if it were alone."""
        steps = functional.gelu(self.first((bands * real[..., None]).transpose(1, 2))) * real[:, None]
        steps = functional.gelu(self.second(steps)).transpose(1, 2)
        index = torch.arange(steps.shape[1], device=bands.device)
        starts = torch.where(real[:, ::2], 0, index + 1).cummax(1).values
        run = torch.where(real[:, ::2], starts, -1)
        steps = steps + self.positions[(index - starts).clamp(min=0)]
        for layer, block in enumerate(self.blocks):
            if str(layer) in self.pairs:
                steps, run = self.pairs[str(layer)](steps), run[:, ::2]
            steps = block(steps, run, dropout)
        return self.exit(self.last_norm(steps)).reshape(len(bands), -1, FEATURES)


class Network(nn.Module):
    """A tied state's output is its context-free state's, plus its own. So a rare context borrows from the common."""

    parents: Tensor

    def __init__(self, transformer: Transformer, parents: Tensor) -> None:
        super().__init__()
        self.transformer = transformer
        self.register_buffer("parents", parents)
        self.free, self.own = nn.Linear(FEATURES, int(parents.max()) + 1), nn.Linear(FEATURES, len(parents))

    def tied(self) -> tuple[Tensor, Tensor]:
        """The weights and biases of the tied states."""
        return self.own.weight + self.free.weight[self.parents], self.own.bias + self.free.bias[self.parents]

    def forward(self, bands: Tensor, real: Tensor, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        """The logits of the tied states, and of the context-free ones."""
        features = self.transformer(bands, real, dropout)
        return functional.linear(features, *self.tied()), self.free(features)


def from_whisper(published: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The encoder's weights in a Whisper checkpoint, under our names."""
    theirs = {name.removeprefix("model.encoder."): tensor.float() for name, tensor in published.items()}
    names = {"first": "conv1", "second": "conv2", "last_norm": "layer_norm"}
    ours = {"positions": theirs["embed_positions.weight"][:POSITIONS]}
    for layer in range(sum(name.startswith("layers.") and name.endswith("fc1.bias") for name in theirs)):
        block, source = f"blocks.{layer}.", f"layers.{layer}."
        parts = {
            "before_attention": "self_attn_layer_norm",
            "answers": "self_attn.out_proj",
            "before_widening": "final_layer_norm",
            "widen": "fc1",
            "narrow": "fc2",
        }
        names |= {block + name: source + other for name, other in parts.items()}
        theirs[source + "self_attn.k_proj.bias"] = torch.zeros_like(theirs[source + "self_attn.q_proj.bias"])
        for kind in ("weight", "bias"):
            ours[f"{block}questions.{kind}"] = torch.cat([theirs[f"{source}self_attn.{x}_proj.{kind}"] for x in "qkv"])
    return ours | {
        f"{name}.{kind}": theirs[f"{other}.{kind}"] for name, other in names.items() for kind in ("weight", "bias")
    }
