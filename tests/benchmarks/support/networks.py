"""Well-known networks with seeded random weights, and batch norms folded as exporters write them."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Builder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(18)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)

    def noise(self, shape: tuple[int, ...], deviation: float) -> str:
        return self.constant(self.random.normal(0, deviation, shape).astype(np.float32))

    def conv(self, x: str, before: int, after: int, size: int, stride: int = 1, groups: int = 1) -> str:
        before //= groups
        weights = self.noise((after, before, size, size), (1.4 / (before * size * size)) ** 0.5)
        geometry = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.node("Conv", x, weights, self.noise((after,), 0.05), group=groups, **geometry)

    def model(self, input_name: str, input_shape: list[int], output: str, output_shape: list[int]) -> Any:
        inputs = [helper.make_tensor_value_info(input_name, onnx.TensorProto.FLOAT, input_shape)]
        outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, output_shape)]
        graph = helper.make_graph(self.nodes, "network", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def classifier(self, x: str, channels: int) -> Any:
        x = self.node("Flatten", self.node("GlobalAveragePool", x))
        x = self.node("Gemm", x, self.noise((1000, channels), 0.04), self.noise((1000,), 0.05), transB=1)
        return self.model("image", [1, 3, 224, 224], x, [1, 1000])


def resnet18() -> Any:
    net = Builder()
    x = net.node("Relu", net.conv("image", 3, 64, 7, 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    before = 64
    for after in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = after // before
        y = net.conv(net.node("Relu", net.conv(x, before, after, 3, stride)), after, after, 3)
        x = net.node("Relu", net.node("Add", y, x if stride == 1 else net.conv(x, before, after, 1, stride)))
        before = after
    return net.classifier(x, 512)


def mobilenet_v2() -> Any:
    net = Builder()
    bounds = [net.constant(np.array(bound, np.float32)) for bound in (0, 6)]

    def relu6(x: str) -> str:
        return net.node("Clip", x, *bounds)

    x, before = relu6(net.conv("image", 3, 32, 3, 2)), 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for after, blocks, first_stride in stages:
        for block in range(blocks):
            wide = before if after == 16 else 6 * before
            y = x if wide == before else relu6(net.conv(x, before, wide, 1))
            y = relu6(net.conv(y, wide, wide, 3, 1 if block else first_stride, groups=wide))
            y = net.conv(y, wide, after, 1)
            x, before = net.node("Add", x, y) if block else y, after
    return net.classifier(relu6(net.conv(x, before, 1280, 1)), 1280)
