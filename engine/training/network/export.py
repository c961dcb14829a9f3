"""A transformer's weights as an int8 ONNX graph, and back again, so that a shipped model can be trained further."""

from collections.abc import Mapping
from compression import zstd
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from engine.arrays import Floats
from engine.frontend.bands import BANDS
from engine.frontend.encoder import Encoder
from engine.training.network.transformer import FEATURES, HEAD

type Weights = Mapping[str, Floats]

_LARGEST = 63  # of a weight. Processors without VNNI add two products in 16 bits, which a larger one could overflow
_FUSED = "com.microsoft"


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any, name: str = "") -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name or f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def stored(self, name: str) -> str:
        return self.constant(self.weights[name], name)

    def node(self, kind: str, *inputs: str | list[int], domain: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def linear(self, values: str, name: str) -> str:
        """A convolution's weights become a matrix over its three taps, laid end to end."""
        matrix = self.weights[f"{name}.weight"].T
        matrix = matrix.reshape(-1, matrix.shape[-1])
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / np.float32(_LARGEST)
        steps = self.constant(np.rint(matrix / scales).astype(np.int8), f"{name}.steps")
        parts = steps, self.constant(scales, f"{name}.scales"), "", self.stored(f"{name}.bias")
        return self.node("DynamicQuantizeMatMul", values, *parts, domain=_FUSED)

    def convolution(self, values: str, name: str, stride: int) -> str:
        padded = self.node("Pad", values, [1, 0, 1, 0])
        spans = (0, -2), (1, -1), (2, 1 << 30)
        taps = (self.node("Slice", padded, [start], [end], [0], [stride]) for start, end in spans)
        return self.node("Gelu", self.linear(self.node("Concat", *taps, axis=1), name))

    def norm(self, values: str, name: str) -> str:
        return self.node("LayerNormalization", values, self.stored(f"{name}.weight"), self.stored(f"{name}.bias"))

    def pairing(self, steps: str, name: str, width: int) -> str:
        mean = self.node("ReduceMean", self.node("Reshape", steps, [1, -1, 2, width]), [2], keepdims=0)
        return self.node("Add", mean, self.linear(self.node("Reshape", steps, [1, -1, 2 * width]), name))

    def block(self, steps: str, name: str, width: int) -> str:
        questions = self.linear(self.norm(steps, f"{name}.before_attention"), f"{name}.questions")
        parts = (self.node("Slice", questions, [at], [at + width], [2]) for at in range(0, 3 * width, width))
        heard = self.node("MultiHeadAttention", *parts, domain=_FUSED, num_heads=width // HEAD)
        steps = self.node("Add", steps, self.linear(heard, f"{name}.answers"))
        wide = self.node("Gelu", self.linear(self.norm(steps, f"{name}.before_widening"), f"{name}.widen"))
        return self.node("Add", steps, self.linear(wide, f"{name}.narrow"))


def encoder_of(weights: Weights) -> Encoder:
    """What `Transformer.forward` does to one example, from its `state_dict`."""
    graph, width = _Graph(weights), len(weights["first.bias"])
    steps = graph.convolution(graph.convolution("bands", "first", 1), "second", 2)
    positions = graph.node(
        "Cast", graph.constant(weights["positions"].astype(np.float16), "positions"), to=TensorProto.FLOAT
    )
    positions = graph.node("Slice", positions, [0], graph.node("Shape", steps, end=1))
    steps = graph.node("Unsqueeze", graph.node("Add", steps, positions), [0])
    for layer in range(sum(name.endswith("widen.bias") for name in weights)):
        if f"pairs.{layer}.bias" in weights:
            steps = graph.pairing(steps, f"pairs.{layer}", width)
        steps = graph.block(steps, f"blocks.{layer}", width)
    features = graph.node("Reshape", graph.linear(graph.norm(steps, "last_norm"), "exit"), [-1, FEATURES])
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", size])]
        for name, size in (("bands", BANDS), (features, FEATURES))
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", ends[0], ends[1], graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_FUSED, 1)],
        ir_version=10,
    )
    return Encoder(np.frombuffer(zstd.compress(model.SerializeToString()), np.uint8))


def weights_of(encoder: Encoder) -> dict[str, Floats]:
    """The inverse of `encoder_of`, but for the rounding."""
    constants = onnx.load_from_string(zstd.decompress(encoder.graph.data)).graph.initializer
    stored = {each.name: numpy_helper.to_array(each) for each in constants if not each.name.startswith("constant")}
    for name in [name.removesuffix(".steps") for name in stored if name.endswith(".steps")]:
        matrix = stored.pop(f"{name}.steps") * stored.pop(f"{name}.scales")
        stored[f"{name}.weight"] = (matrix.reshape(3, -1, matrix.shape[1]) if name in ("first", "second") else matrix).T
    return stored
