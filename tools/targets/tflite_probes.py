"""TensorFlow Lite models of one operator: the fixtures' recipes in every type, and bent in several ways."""

import warnings
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from isolation import Failure, isolated
from numpy.typing import ArrayLike, NDArray
from tflite_cases import arithmetic, movement, weighted
from tflite_cases.builder import QUANTIZED, RECIPES, Case, Coding, Shape

FAMILIES = (arithmetic, movement, weighted)  # Importing one registers its recipes.
UNSHAPED = ".unshaped.tflite"  # Ends the name of a probe that only LiteRT can be asked about.
TYPES = ("float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool")
CASTS = [f"{given}+{result}" for given in TYPES for result in TYPES if given != result]
# Their recipes make sense only in the kinds that they name.
OWN_KINDS = (
    "BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D EMBEDDING_LOOKUP FAKE_QUANT FULLY_CONNECTED IF QUANTIZE RANGE "
    "TFLite_Detection_PostProcess TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM WHILE"
)
TWISTS = {
    "bare": QUANTIZED,  # Integers without a scale.
    "rescaled": QUANTIZED,  # No two tensors share a scale.
    "offset": ("int16",),  # A zero point other than 0.
    "wide": ("float32", "int8"),  # Indices, axes and sizes in int64.
    "computed": ("float32", "int8"),  # The same as inputs, not constants.
    "rank5": ("float32", "int8"),
    "rank6": ("float32", "int8"),
    "smallest": ("int8",),  # Every choice at its lowest, which gives scalars and single channels.
    "largest": ("int8",),
    "stored": ("float32", "int8"),  # Operands after the first are constants.
    "largest+stored": ("int8",),
}
# How many seeds try other shapes and attributes in int8.
SEEDS = 6
MORE_SEEDS = {"STRIDED_SLICE": 40, "TRANSPOSE_CONV": 40, "CONV_2D": 16, "DEPTHWISE_CONV_2D": 16, "MEAN": 16}


class Probe(Case):
    """Values come from a generator of their own, so that a seed gives the same shapes in every type."""

    def __init__(self, operator: str, kind: str, twist: str, seed: int) -> None:
        super().__init__(operator, kind, np.random.default_rng(zlib.crc32(f"{operator} {seed}".encode())))
        self.twist = twist
        self.filler = Case(operator, kind, np.random.default_rng(seed))
        RECIPES[operator][0](self)
        if twist.endswith("stored") and operator not in ("IF", "TFLite_Detection_PostProcess"):
            for index in list(self.feeds)[1:]:
                values = self.feeds.pop(index)
                self.tensors[index].buffer = self.tensors[self.constant(values, values.dtype.name)].buffer
        for inner in self.subgraphs:
            inner.tensors[inner.outputs[0]].shape = inner.tensors[inner.op.inputs[0]].shape

    def between(self, lowest: int, highest: int) -> int:
        return {"smallest": lowest, "largest": highest}.get(
            self.twist.split("+")[0], super().between(lowest, highest)
        )

    def shape(self, lowest_rank: int = 1, highest_rank: int = 4, longest: int = 4) -> list[int]:
        if not self.twist.startswith("rank") or lowest_rank == highest_rank:
            return super().shape(lowest_rank, highest_rank, longest)
        rank = int(self.twist[-1]) - (lowest_rank == 0)  # Such a recipe adds an axis.
        return super().shape(rank, rank, 2)

    def coding(self, reach: float, type_name: str = "") -> Coding | None:
        coding = self.filler.coding(reach, type_name)
        return (coding[0], 100) if coding and self.twist == "offset" else coding

    def values(
        self, shape: Shape, type_name: str, coding: Coding | None, lowest: float, highest: float
    ) -> NDArray[Any]:
        return self.filler.values(shape, type_name, coding, lowest, highest)

    def tensor(self, type_name: str, shape: Shape, coding: Coding | None = None, axis: int = 0) -> int:
        if coding and self.twist == "rescaled":
            coding = (coding[0] * (1 + len(self.tensors) / 8), coding[1])
        return super().tensor(type_name, shape, None if self.twist == "bare" else coding, axis)

    def constant(
        self, values: ArrayLike, type_name: str = "", coding: Coding | None = None, axis: int = 0
    ) -> int:
        if self.twist == "doubled":
            values = 2 * np.array(self.tensors[0].shape[1:3])
        if type_name or self.twist != "computed":
            return super().constant(
                values, type_name or ("int64" if self.twist == "wide" else "int32"), coding, axis
            )
        index = super().constant(values)
        # The oracle reads what to feed from the buffer that the tensor no longer points to.
        self.tensors[index].name = f"fed from {self.tensors[index].buffer}"
        self.tensors[index].buffer = 0
        self.feeds[index] = np.asarray(values, "int32")
        return index

    def output_shapes(self) -> Sequence[list[int]] | Failure:
        def run() -> list[list[int]]:
            interpreter = Interpreter(
                model_content=self.serialize(""),
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
            interpreter.allocate_tensors()
            for index, values in self.feeds.items():
                interpreter.set_tensor(index, values)
            interpreter.invoke()
            return [output["shape"].tolist() for output in interpreter.get_output_details()]

        return isolated(run)


def variations_of(operator: str) -> Iterator[tuple[str, str, int]]:
    """Kinds, twists and seeds."""
    own = RECIPES[operator][1]
    fixed = operator in OWN_KINDS.split()
    kinds = CASTS if operator == "CAST" else list(dict.fromkeys([*own, *(() if fixed else TYPES)]))
    yield from ((kind, "", seed) for kind in kinds for seed in range(2))
    if "int8" in own:
        yield from (("int8", "", seed) for seed in range(2, MORE_SEEDS.get(operator, SEEDS)))
    if operator == "STRIDED_SLICE":  # Most seeds use a mask, which hides what else is refused.
        yield from ((kind, "largest", 0) for kind in kinds)
    if operator.startswith("RESIZE"):
        yield from ((kind, "doubled", seed) for kind in QUANTIZED for seed in range(SEEDS))
    for twist, types in TWISTS.items():
        if not (fixed and twist in ("bare", "rescaled")):
            yield from ((kind, twist, 0) for kind in types if kind in kinds)


def tflite_probes(first_seed: int) -> Iterator[tuple[str, bytes]]:
    """Microcontrollers need the results' shapes in the file. They are those of a twin that LiteRT runs."""
    warnings.simplefilter("ignore")
    seen = set()
    for operator in sorted(RECIPES):
        shapes: dict[Any, Sequence[list[int]] | Failure] = {}
        for kind, twist, offset in variations_of(operator):
            seed = first_seed + offset
            probe = Probe(operator, kind, twist, seed)
            if (plain := probe.serialize("")) in seen:
                continue
            seen.add(plain)
            reshaping = twist if twist.startswith(("rank", "smallest", "largest", "doubled")) else ""
            structure = (seed, reshaping, str([probe.tensors[i].shape for i in probe.op.inputs]))
            if structure not in shapes:
                twin = Probe(operator, RECIPES[operator][1][0], reshaping, seed)
                alike = str([twin.tensors[i].shape for i in twin.op.inputs]) == structure[2]
                shapes[structure] = (twin if alike else probe).output_shapes()
            found = shapes[structure]
            name = f"{operator}-{kind}-{twist or 'plain'}-{seed}"
            if not isinstance(found, Failure):
                for index, shape in zip(probe.outputs, found, strict=True):
                    probe.tensors[index].shape = shape
                yield name + ".tflite", probe.serialize("")
            elif not reshaping.startswith(("smallest", "largest")):  # Extremes need not fit together.
                yield name + UNSHAPED, plain
