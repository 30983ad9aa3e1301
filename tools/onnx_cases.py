"""A builder of ONNX models that hold many small, independent cases."""

from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

Array = npt.NDArray[Any]
MICROSOFT = "com.microsoft"


class Cases:
    """Tensors are handled by name, and the empty name is an input that is left out."""

    def __init__(self, opset: int, seed: int) -> None:
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.functions: list[onnx.FunctionProto] = []
        self.inputs: dict[str, Array] = {}
        self.constants: list[onnx.TensorProto] = []
        self.tolerances: dict[str, float] = {}
        self.stand_ins: dict[str, str] = {}

    def between(self, lowest: int, highest: int) -> int:
        return int(self.random.integers(lowest, highest + 1))

    def pick(self, *choices: Any) -> Any:
        return choices[self.between(0, len(choices) - 1)]

    def floats(self, *shape: int, lowest: float = -1, highest: float = 1) -> Array:
        return np.asarray(self.random.uniform(lowest, highest, shape), np.float32)

    def codes(self, kind: Any, *shape: int, share: float = 1) -> Array:
        limits = np.iinfo(kind)
        return np.asarray(
            self.random.integers(int(limits.min * share), int(limits.max * share) + 1, shape), kind
        )

    def feed(self, values: Array) -> str:
        name = f"input_{len(self.inputs)}"
        self.inputs[name] = values
        return name

    def x(self, *shape: int) -> str:
        return self.feed(self.floats(*shape))

    def constant(self, values: Any, kind: Any = None) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def weights(self, *shape: int) -> str:
        return self.constant(self.floats(*shape))

    def scale(self, *shape: int, size: float = 0.02) -> str:
        return self.constant(self.floats(*shape, lowest=size / 2, highest=size))

    def node(self, op: str, inputs: list[str], outputs: int = 1, **attributes: Any) -> list[str]:
        domain, _, op = op.rpartition(":")
        names = [f"{op}_{len(self.nodes)}_{index}" for index in range(outputs)]
        domain = MICROSOFT if domain == "ms" else domain
        self.nodes.append(helper.make_node(op, inputs, names, domain=domain, **attributes))
        return names

    def check(
        self, op: str, inputs: list[str], outputs: int = 1, tolerance: float = 1e-5, **attributes: Any
    ) -> None:
        """Adds a node whose outputs are compared. For integers, a tolerance of 1 allows one code."""
        for name in self.node(op, inputs, outputs, **attributes):
            self.tolerances[name] = tolerance

    def check_as(
        self, equal: str, op: str, inputs: list[str], tolerance: float = 1e-5, **attributes: Any
    ) -> None:
        """Adds a node that the oracle cannot run. Its result must be that of the tensor `equal`."""
        self.check(op, inputs, 1, tolerance, **attributes)
        self.stand_ins[self.nodes[-1].output[0]] = equal

    def model(self, for_oracle: bool = False) -> onnx.ModelProto:
        stand_ins = self.stand_ins if for_oracle else {}
        nodes = [node for node in self.nodes if node.output[0] not in stand_ins]
        nodes += [helper.make_node("Identity", [equal], [name]) for name, equal in stand_ins.items()]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)
            for name, values in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.tolerances]
        graph = helper.make_graph(nodes, "cases", inputs, outputs, self.constants)
        domains = {"": self.opset, MICROSOFT: 1} | {function.domain: 1 for function in self.functions}
        opsets = [helper.make_opsetid(domain, version) for domain, version in domains.items()]
        model = helper.make_model(graph, opset_imports=opsets, functions=self.functions, ir_version=10)
        helper.set_model_props(model, {name: str(value) for name, value in self.tolerances.items()})
        return model
