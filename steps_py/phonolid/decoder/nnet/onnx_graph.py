"""Build the ONNX graph of a Transformer from its tensors, with quantised weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phonolid.decoder.nnet.whisper_files import WhisperFiles

_LARGEST_WEIGHT = 63
"""Seven bits: processors without VNNI would overflow on eight, and give other results."""


class OnnxGraph:
    def __init__(self, tensors: WhisperFiles) -> None:
        import onnx

        self._onnx, self._tensors = onnx, tensors
        self._model = onnx.helper.make_model(
            onnx.helper.make_graph([], "encoder", [], []),
            opset_imports=[onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )

    def input(self, name: str, dtype: type = np.float32) -> str:
        self._model.graph.input.append(self._declaration(name, dtype))
        return name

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
        bias = self._tensors[f"{name}.bias"] if f"{name}.bias" in self._tensors else np.zeros_like(scales)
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

    def reshape(self, inputs: str, *shape: int) -> str:
        """A size of 0 stays as it was."""
        return self.node("Reshape", inputs, self.constant(np.array(shape, np.int64)))

    def session(self, outputs: Sequence[str]) -> Any:
        import onnxruntime

        self._model.graph.output.extend(self._declaration(name, np.float32) for name in outputs)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # files are shared among cores instead
        return onnxruntime.InferenceSession(self._model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _declaration(self, name: str, dtype: type) -> Any:
        helper = self._onnx.helper
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), None)
