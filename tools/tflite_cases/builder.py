"""Builds TensorFlow Lite models of one operator, and records what the reference kernels make of them."""

from collections.abc import Callable, Sequence
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from numpy.typing import ArrayLike, NDArray
from tensorflow.lite.python import schema_py_generated as schema

Shape = Sequence[int]
Coding = tuple[Any, int]  # One scale or a list of them, and the zero point.

QUANTIZED = ("int8", "uint8", "int16")
PLAIN = ("float32", *QUANTIZED, "int32")
# BUILTIN_REF does not list these. Each has one kernel only.
WITHOUT_REFERENCE_KERNEL = ("BROADCAST_TO", "CEIL", "CUMSUM", "ELU", "ROUND")


class Case:
    """One model. Tensors are named by their index. `kind` is the activations' type, then any variants."""

    def __init__(self, operator: str, kind: str, random: np.random.Generator) -> None:
        self.operator = operator
        self.type, *self.variants = kind.split("+")
        self.random = random
        self.tensors: list[Any] = []
        self.buffers: list[Any] = [schema.BufferT()]
        self.feeds: dict[int, NDArray[Any]] = {}
        self.outputs: list[int] = []
        self.subgraphs: list[Case] = []
        self.op = schema.OperatorT()
        self.default_kernel = operator in WITHOUT_REFERENCE_KERNEL
        # By how many steps the operator on real values may differ from the integer kernel; None for any.
        self.slack: int | None = 1

    def between(self, lowest: int, highest: int) -> int:
        return int(self.random.integers(lowest, highest + 1))

    def flip(self) -> bool:
        return bool(self.between(0, 1))

    def shape(self, lowest_rank: int = 1, highest_rank: int = 4, longest: int = 4) -> list[int]:
        return [self.between(1, longest) for _ in range(self.between(lowest_rank, highest_rank))]

    def coding(self, reach: float, type_name: str = "") -> Coding | None:
        """Parameters that cover about -reach to reach."""
        type_name = type_name or self.type
        if type_name not in QUANTIZED:
            return None
        limits = np.iinfo(type_name)
        scale = float(np.float32(2 * reach * self.random.uniform(0.6, 1.4) / (limits.max - limits.min)))
        return scale, 0 if type_name == "int16" else limits.min + self.between(64, 192)

    def coding_of(self, tensor: int) -> Coding | None:
        given = self.tensors[tensor].quantization
        return (given.scale[0], given.zeroPoint[0]) if given else None

    def tensor(self, type_name: str, shape: Shape, coding: Coding | None = None, axis: int = 0) -> int:
        tensor = schema.TensorT()
        tensor.name = str(len(self.tensors))
        tensor.type = getattr(schema.TensorType, type_name.upper())
        tensor.shape = list(shape)
        if coding:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = [float(scale) for scale in np.ravel(coding[0]).astype("float32")]
            tensor.quantization.zeroPoint = [coding[1]] * np.size(coding[0])
            tensor.quantization.quantizedDimension = axis
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def constant(
        self, values: ArrayLike, type_name: str = "int32", coding: Coding | None = None, axis: int = 0
    ) -> int:
        array = np.asarray(values, "int8" if type_name == "int4" else type_name)
        index = self.tensor(type_name, array.shape, coding, axis)
        data = np.frombuffer(array.tobytes(), "uint8")
        if type_name == "int4":
            nibbles = np.append(data, np.zeros(data.size % 2, "uint8")) & 15
            data = nibbles[::2] | nibbles[1::2] << 4
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(schema.BufferT())
        self.buffers[-1].data = data
        return index

    def values(
        self, shape: Shape, type_name: str, coding: Coding | None, lowest: float, highest: float
    ) -> NDArray[Any]:
        reals: NDArray[Any] = self.random.uniform(lowest, highest, shape)
        if coding:
            limits = np.iinfo(type_name)
            reals = np.clip(np.ceil(reals / coding[0]) + coding[1], limits.min, limits.max)
        elif type_name.startswith("float"):
            # Short mantissas keep the fixture small, but they make ties for a dynamic-range operator.
            reals = reals if self.variants else np.ceil(reals * 64) / 64
        else:
            reals = reals > 0 if type_name == "bool" else np.ceil(reals)
        return np.asarray(reals, type_name)

    def input(
        self,
        shape: Shape,
        reach: float = 4,
        *,
        positive: bool = False,
        like: int | None = None,
        type_name: str = "",
        coding: Coding | None = None,
    ) -> int:
        type_name = type_name or self.type
        coding = coding or (self.coding(reach, type_name) if like is None else self.coding_of(like))
        index = self.tensor(type_name, shape, coding)
        self.feeds[index] = self.values(shape, type_name, coding, reach / 16 if positive else -reach, reach)
        return index

    def output(
        self, reach: float = 4, *, like: int | None = None, type_name: str = "", coding: Coding | None = None
    ) -> int:
        type_name = type_name or self.type
        coding = coding or (self.coding(reach, type_name) if like is None else self.coding_of(like))
        self.outputs.append(self.tensor(type_name, [], coding if type_name in QUANTIZED else None))
        return self.outputs[-1]

    def apply(self, inputs: Sequence[int], table: str = "", **options: Any) -> None:
        self.op.inputs = list(inputs)
        if table:
            self.op.builtinOptionsType = getattr(schema.BuiltinOptions, table + "Options")
            self.op.builtinOptions = getattr(schema, table + "OptionsT")()
            for name, value in options.items():
                assert hasattr(self.op.builtinOptions, name), name
                setattr(self.op.builtinOptions, name, value)
        elif options:
            self.op.customOptions = list(flexbuffers.Dumps(options))

    def activation(self) -> int:
        return self.between(schema.ActivationFunctionType.NONE, schema.ActivationFunctionType.RELU6)

    def operator_code(self) -> Any:
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, self.operator, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(
            code.builtinCode, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES
        )
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode = self.operator
        code.version = 2 if self.operator == "BROADCAST_TO" else 1
        return code

    def graph(self, index: int) -> Any:
        self.op.opcodeIndex, self.op.outputs = index, self.outputs
        graph = schema.SubGraphT()
        graph.tensors, graph.operators = self.tensors, [self.op]
        graph.inputs, graph.outputs = list(self.feeds), self.outputs
        return graph

    def serialize(self, description: str) -> bytes:
        cases = [self, *self.subgraphs]
        model = schema.ModelT()
        model.version, model.description = 3, description
        model.operatorCodes = [case.operator_code() for case in cases]
        model.subgraphs = [case.graph(index) for index, case in enumerate(cases)]
        model.buffers = self.buffers
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def record(self, description: str) -> bytes:
        """The model, with its inputs and results as further constants. Raises if the interpreter refuses."""
        resolvers = tf.lite.experimental.OpResolverType
        interpreter = tf.lite.Interpreter(
            model_content=self.serialize(description),
            experimental_op_resolver_type=resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            if self.default_kernel
            else resolvers.BUILTIN_REF,
        )
        interpreter.allocate_tensors()
        for index, values in self.feeds.items():
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        recorded = {f"given {index}": values for index, values in self.feeds.items()}
        recorded |= {f"expected {index}": interpreter.get_tensor(index) for index in self.outputs}
        if self.slack is not None:
            recorded["slack"] = np.array(self.slack, "int32")
        for name, values in recorded.items():
            self.tensors[self.constant(values, values.dtype.name)].name = name
        return self.serialize(description)


Recipe = Callable[[Case], None]
RECIPES: dict[str, tuple[Recipe, Sequence[str]]] = {}


def recipe(operators: str, kinds: Sequence[str] = PLAIN) -> Callable[[Recipe], Recipe]:
    """Registers how to make cases. Each kind is tried, and kept if the interpreter runs it."""

    def register(function: Recipe) -> Recipe:
        RECIPES.update(dict.fromkeys(operators.split(), (function, kinds)))
        return function

    return register
