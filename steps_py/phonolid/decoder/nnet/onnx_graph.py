"""Build the ONNX graph of a Transformer from its tensors, with quantised weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_LARGEST_WEIGHT = 63
"""Seven bits: processors without VNNI would overflow on eight, and give other results."""


class OnnxGraph:
    def __init__(self, tensors: dict[str, np.ndarray]) -> None:
        import onnx

        self._onnx, self._tensors = onnx, tensors
        self._model = onnx.helper.make_model(
            onnx.helper.make_graph([], "encoder", [], []),
            opset_imports=[onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._model.graph.node)}"
        self._model.graph.node.append(self._onnx.helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(self._onnx.numpy_helper.from_array(values, name))
        return name

    def dense(self, inputs: str, name: str) -> str:
        """A convolution is a dense layer over spliced frames."""
        weights = self._tensors[f"{name}.weight"]
        weights = weights.swapaxes(1, -1).reshape(len(weights), -1)
        scales = np.maximum(weights.max(axis=1), -weights.min(axis=1)) / _LARGEST_WEIGHT + np.float32(1e-20)
        quantised = np.rint(weights * (1 / scales[:, None])).astype(np.int8).T
        bias = self._tensors.get(f"{name}.bias", np.zeros_like(scales))
        operands = self.constant(quantised), self.constant(scales), "", self.constant(bias)
        return self.node("DynamicQuantizeMatMul", inputs, *operands, domain="com.microsoft")

    def norm(self, inputs: str, name: str) -> str:
        return self.node(
            "LayerNormalization",
            inputs,
            *(self.constant(self._tensors[f"{name}.{part}"]) for part in ("weight", "bias")),
        )

    def gelu(self, inputs: str) -> str:
        return self.node("Gelu", inputs, domain="com.microsoft")

    def serialised(self, outputs: Sequence[str]) -> bytes:
        declare, kinds = self._onnx.helper.make_tensor_value_info, self._onnx.TensorProto
        inputs = {"mels": kinds.FLOAT, "neighbours": kinds.INT64, "positions": kinds.FLOAT}
        self._model.graph.input.extend(declare(name, kind, None) for name, kind in inputs.items())
        self._model.graph.output.extend(declare(name, kinds.FLOAT, None) for name in outputs)
        return self._model.SerializeToString()
