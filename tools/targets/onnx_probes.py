"""ONNX models of one operator, plain and between Q/DQ pairs, on both sides of the targets' rules."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

IMAGE = (1, 4, 6, 6)
FIXED_LENGTH = 8
# "uint16+int8" is a QDQ model with such activations and weights; "+channels" gives each its own scale.
USUAL = ("float32", "uint8+int8", "uint16+uint8")
WIDER = (*USUAL, "float16", "float64", "int8+int8", "int32", "int64")
MIXED = ("uint8+uint8", "uint8+uint16", "uint16+int8", "uint16+uint16", "uint16+int16", "int16+int8")
PER_CHANNEL = ("uint8+int8+channels", "uint16+int8+channels", "uint8+uint8+channels", "uint16+int4+channels")
PRODUCTS = (*WIDER, *MIXED, *PER_CHANNEL)


@dataclass(frozen=True)
class Fed:
    """An input of the model. Without a type of its own it takes the probe's."""

    shape: tuple[int, ...] = IMAGE
    type: str = ""


@dataclass(frozen=True)
class Weights:
    shape: tuple[int, ...]
    axis: int = 0
    is_bias: bool = False


@dataclass(frozen=True)
class Recipe:
    op: str
    inputs: tuple[Any, ...] = (Fed(),)  # Anything else is a constant as it stands; None is left out.
    attributes: dict[str, Any] = field(default_factory=dict)
    kinds: tuple[str, ...] = USUAL
    outputs: int = 1
    opset: int = 21


class Sketch:
    def __init__(self, kind: str) -> None:
        self.kind = kind.split("+")
        self.quantized = len(self.kind) > 1
        self.real = "float32" if self.quantized else kind
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, op: str, inputs: list[str], outputs: int = 1, **attributes: Any) -> list[str]:
        domain, _, name = op.rpartition(":")
        results = [f"{name}{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(name, inputs, results, results[0], domain=domain, **attributes))
        return results

    def grid(self, codes: str, scale: Any, centred: bool) -> list[str]:
        middle = (np.iinfo(codes).max + 1) // 2 if centred and codes.startswith("u") else 0
        return [
            self.constant(np.float32(scale)),
            self.constant(np.full(np.shape(scale), middle).astype(codes)),
        ]

    def step(self) -> float:
        return 2.0 ** (-12 if "16" in self.kind[0] else -4)

    def rounded(self, name: str) -> str:
        if self.kind[0] == self.real:
            return name
        grid = self.grid(self.kind[0], self.step(), True)
        return self.node("DequantizeLinear", [*self.node("QuantizeLinear", [name, *grid]), *grid])[0]

    def weights(self, given: Weights) -> str:
        values = np.arange(np.prod(given.shape)).reshape(given.shape) % 5 + 1
        if not self.quantized:
            return self.constant(values.astype(self.real))
        codes = "int32" if given.is_bias else self.kind[1]
        each = np.linspace(1, 2, given.shape[given.axis]) if "channels" in self.kind else 1
        grid = self.grid(codes, each / 64 * (self.step() if given.is_bias else 1), True)
        axis = {"axis": given.axis} if "channels" in self.kind else {}
        return self.node("DequantizeLinear", [self.constant(values.astype(codes)), *grid], 1, **axis)[0]

    def operand(self, given: Any) -> str:
        if given is None:
            return ""
        if isinstance(given, Weights):
            return self.weights(given)
        if not isinstance(given, Fed):
            return self.constant(np.asarray(given, self.real) if isinstance(given, float) else given)
        name = f"x{len(self.inputs)}"
        element = helper.np_dtype_to_tensor_dtype(np.dtype(given.type or self.real))
        self.inputs.append(helper.make_tensor_value_info(name, element, given.shape))
        return self.rounded(name) if self.quantized and not given.type else name

    def model(self, outputs: list[str], opset: int) -> Any:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "probe", self.inputs, results, self.constants)
        opsets = [helper.make_opsetid("", opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in {node.domain for node in self.nodes} - {""}]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


def build(recipe: Recipe, kind: str) -> Any:
    """None where the standard does not give the operator that type."""
    sketch = Sketch(kind)
    operands = [sketch.operand(given) for given in recipe.inputs]
    results = sketch.node(recipe.op, operands, recipe.outputs, **recipe.attributes)
    try:
        model = sketch.model(results, recipe.opset)
    except onnx.shape_inference.InferenceError:
        return None
    if not sketch.quantized:
        return model
    real = [output.type.tensor_type.elem_type in (0, onnx.TensorProto.FLOAT) for output in model.graph.output]
    return sketch.model(
        [sketch.rounded(r) if is_real else r for r, is_real in zip(results, real, strict=True)], recipe.opset
    )


def onnx_probes(recipes: list[Recipe]) -> Iterator[tuple[str, bytes]]:
    counts: dict[str, int] = {}
    for recipe in recipes:
        number = counts[recipe.op] = counts.get(recipe.op, -1) + 1
        models = {kind: model for kind in recipe.kinds if (model := build(recipe, kind))}
        assert models, f"{recipe} is not valid in any type"
        for kind, model in models.items():
            yield f"{recipe.op.replace(':', '.')}-{kind}-{number}.onnx", model.SerializeToString()


def fixed_twins(paths: list[Path]) -> Iterator[tuple[str, bytes]]:
    """An accelerator takes nothing of a model with free dimensions, which would leave its rules untried."""
    for path in paths:
        if path.suffix != ".onnx":
            continue
        model = onnx.load(path)
        for given in model.graph.input:
            for axis, dimension in enumerate(given.type.tensor_type.shape.dim):
                dimension.dim_value = dimension.dim_value or (FIXED_LENGTH if axis else 1)
        yield f"{path.stem}.fixed.onnx", model.SerializeToString()


def standard_probes(cache: Path) -> list[Path]:
    """The standard's own test of each node. Making them is slow, so they are kept."""
    folder = cache / f"onnx-{onnx.__version__}"
    if not (folder / "complete").exists():
        from onnx.backend.test.case.node import collect_testcases

        folder.mkdir(parents=True, exist_ok=True)
        for case in collect_testcases():
            if "_expanded" not in case.name:
                onnx.save(case.model, folder / f"{case.name}.onnx")
        (folder / "complete").touch()
    return sorted(folder.glob("*.onnx"))
