"""The example's network: layers that train in NumPy and write themselves as ONNX nodes."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
EPSILON = 1e-5


@dataclass
class Parameter:
    value: Array
    gradient: Array | float = 0.0
    velocity: Array | float = 0.0


@dataclass
class Writer:
    """Names nodes and weights as PyTorch's exporter does."""

    nodes: list[onnx.NodeProto] = field(default_factory=list)
    weights: list[onnx.TensorProto] = field(default_factory=list)

    def add(
        self, op: str, scope: str, inputs: list[str], weights: dict[str, Array], **attributes: Any
    ) -> str:
        name = f"/{scope.replace('.', '/')}/{op}"
        for key, value in weights.items():
            self.weights.append(numpy_helper.from_array(value.astype(np.float32), f"{scope}.{key}"))
        operands = inputs + [f"{scope}.{key}" for key in weights]
        self.nodes.append(helper.make_node(op, operands, [f"{name}_output_0"], name, **attributes))
        return f"{name}_output_0"


class Layer(Protocol):
    parameters: list[Parameter]

    def forward(self, x: Array) -> Array: ...
    def backward(self, gradient: Array) -> Array: ...
    def write(self, writer: Writer, source: str) -> str: ...


class Conv:
    def __init__(self, name: str, weight: Array, stride: int = 1, groups: int = 1) -> None:
        self.name, self.stride, self.groups = name, stride, groups
        self.weight = Parameter(weight)
        self.parameters = [self.weight]
        self.size = weight.shape[-1]
        self.pad = self.size // 2

    def windows(self, padded: Array) -> list[Array]:
        """One view of the input for each position in the kernel."""
        side = padded.shape[-1] - self.size + 1
        offsets = np.ndindex(self.size, self.size)
        return [padded[:, :, y : y + side : self.stride, x : x + side : self.stride] for y, x in offsets]

    def matrices(self) -> Array:
        return self.weight.value.reshape(self.groups, len(self.weight.value) // self.groups, -1)

    def forward(self, x: Array) -> Array:
        self.padded = np.pad(x, [(0, 0), (0, 0), (self.pad, self.pad), (self.pad, self.pad)])
        self.patches = np.stack(self.windows(self.padded), axis=2)
        side = self.patches.shape[-1]
        self.columns = self.patches.reshape(len(x), self.groups, -1, side * side)
        return (self.matrices() @ self.columns).reshape(len(x), -1, side, side)

    def backward(self, gradient: Array) -> Array:
        grouped = gradient.reshape(len(gradient), self.groups, -1, self.columns.shape[-1])
        self.weight.gradient = (grouped @ self.columns.swapaxes(2, 3)).sum(0).reshape(self.weight.value.shape)
        patches = (self.matrices().swapaxes(1, 2) @ grouped).reshape(self.patches.shape)
        padded = np.zeros_like(self.padded)
        for index, window in enumerate(self.windows(padded)):
            window += patches[:, :, index]
        end = padded.shape[-1] - self.pad
        return padded[:, :, self.pad : end, self.pad : end]

    def write(self, writer: Writer, source: str) -> str:
        geometry = {"kernel_shape": [self.size] * 2, "pads": [self.pad] * 4, "strides": [self.stride] * 2}
        return writer.add(
            "Conv", self.name, [source], {"weight": self.weight.value}, group=self.groups, **geometry
        )


class BatchNorm:
    """Exports the statistics of the last batch, so the last batch should be the whole training set."""

    AXES = (0, 2, 3)

    def __init__(self, name: str, channels: int) -> None:
        self.name = name
        self.scale = Parameter(np.ones((1, channels, 1, 1)))
        self.shift = Parameter(np.zeros((1, channels, 1, 1)))
        self.parameters = [self.scale, self.shift]

    def forward(self, x: Array) -> Array:
        self.mean, self.variance = x.mean(self.AXES, keepdims=True), x.var(self.AXES, keepdims=True)
        self.normal = (x - self.mean) / np.sqrt(self.variance + EPSILON)
        return self.normal * self.scale.value + self.shift.value

    def backward(self, gradient: Array) -> Array:
        self.shift.gradient = gradient.sum(self.AXES, keepdims=True)
        self.scale.gradient = (gradient * self.normal).sum(self.AXES, keepdims=True)
        count = gradient.size / gradient.shape[1]
        centred = gradient - (self.shift.gradient + self.normal * self.scale.gradient) / count
        return centred * self.scale.value / np.sqrt(self.variance + EPSILON)

    def write(self, writer: Writer, source: str) -> str:
        weights = {
            "weight": self.scale.value.ravel(),
            "bias": self.shift.value.ravel(),
            "running_mean": self.mean.ravel(),
            "running_var": self.variance.ravel(),
        }
        return writer.add("BatchNormalization", self.name, [source], weights, epsilon=EPSILON)


class Relu:
    def __init__(self, name: str) -> None:
        self.name = name
        self.parameters: list[Parameter] = []

    def forward(self, x: Array) -> Array:
        self.passed = x > 0
        return x * self.passed

    def backward(self, gradient: Array) -> Array:
        return gradient * self.passed

    def write(self, writer: Writer, source: str) -> str:
        return writer.add("Relu", self.name, [source], {})


class Classifier:
    """The mean of each channel, then a linear layer."""

    def __init__(self, weight: Array) -> None:
        self.weight, self.bias = Parameter(weight), Parameter(np.zeros(len(weight)))
        self.parameters = [self.weight, self.bias]

    def forward(self, x: Array) -> Array:
        self.area = np.full(x.shape[2:], 1 / x[0, 0].size)
        self.pooled = x.mean((2, 3))
        return self.pooled @ self.weight.value.T + self.bias.value

    def backward(self, gradient: Array) -> Array:
        self.weight.gradient, self.bias.gradient = gradient.T @ self.pooled, gradient.sum(0)
        return (gradient @ self.weight.value)[:, :, None, None] * self.area

    def write(self, writer: Writer, source: str) -> str:
        pooled = writer.add("GlobalAveragePool", "head.pool", [source], {})
        flat = writer.add("Flatten", "head", [pooled], {})
        return writer.add(
            "Gemm", "head.fc", [flat], {"weight": self.weight.value, "bias": self.bias.value}, transB=1
        )


class Sequence:
    """With a name for `residual`, the input is added to the result."""

    def __init__(self, *layers: Layer, residual: str = "") -> None:
        self.layers, self.residual = layers, residual
        self.parameters = [parameter for layer in layers for parameter in layer.parameters]

    def forward(self, x: Array) -> Array:
        result = x
        for layer in self.layers:
            result = layer.forward(result)
        return result + x if self.residual else result

    def backward(self, gradient: Array) -> Array:
        result = gradient
        for layer in reversed(self.layers):
            result = layer.backward(result)
        return result + gradient if self.residual else result

    def write(self, writer: Writer, source: str) -> str:
        result = source
        for layer in self.layers:
            result = layer.write(writer, result)
        return writer.add("Add", self.residual, [result, source], {}) if self.residual else result


def to_onnx(network: Layer) -> onnx.ModelProto:
    writer = Writer()
    network.write(writer, "image")
    writer.nodes[-1].output[0] = "logits"
    graph = helper.make_graph(
        writer.nodes,
        "digits",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 8, 8])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 10])],
        writer.weights,
    )
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8, producer_name="QuantLens example"
    )
    onnx.checker.check_model(model, full_check=True)
    return model
