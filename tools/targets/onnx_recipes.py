"""The ONNX operators that are swept: each in many types, and its other attributes and ranks in a few."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx_probes import PRODUCTS, USUAL, WIDER, Fed, Recipe, Weights

X, ROWS, LINE, VOLUME, DEEP = Fed(), Fed((4, 6)), Fed((1, 4, 6)), Fed((1, 4, 4, 4, 4)), Fed((2,) * 6)
MASK = Fed(type="bool")
FEW = USUAL[:2]
WEIGHTS_ONLY = ("float32+int8", "float32+int8+channels")
NORMS = (*WIDER, "uint8+uint8", "uint16+int8", "uint16+uint16")
UNARY = (
    "Abs Acos Asin Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN "
    "LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh "
    "ThresholdedRelu com.microsoft:Gelu com.microsoft:QuickGelu"
)
BINARY = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Pow Sub Sum"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


def each(
    ops: str, *inputs: Any, kinds: tuple[str, ...] = FEW, outputs: int = 1, **attributes: Any
) -> Iterator[Recipe]:
    for op in ops.split():
        valid = tuple(kind for kind in kinds if ":" not in op or kind not in ("int32", "int64", "float64"))
        yield Recipe(op, inputs, attributes, valid, outputs)


def bias(length: int = 4) -> Weights:
    return Weights((length,), is_bias=True)


def elementwise() -> Iterator[Recipe]:
    yield from each(UNARY, X, kinds=WIDER)
    yield from each(BINARY, X, X, kinds=WIDER)
    yield from each("Sigmoid Neg HardSwish", X, kinds=("int16+int8",))
    yield from each("Add Max", X, X, kinds=("int8", "uint8", "int16", "uint16"))
    yield from each("Add Div Mul Pow", X, Weights((4, 1, 1)), kinds=USUAL)
    yield from each(UNARY, VOLUME)
    yield from each("Relu Sigmoid Exp", DEEP)
    yield from each(BINARY, VOLUME, VOLUME)
    yield from each("Add Mul", DEEP, DEEP)
    yield from each("Max Min Sum", X, X, X)
    yield from each("Mod", X, X, kinds=("int32", "int64"))
    yield from each("Mod", X, X, fmod=1)
    yield from each("And Or Xor", X, X, kinds=("bool",))
    yield from each("Not", X, kinds=("bool",))
    yield from each("Where", MASK, X, X, kinds=WIDER)
    yield from each("PRelu", X, Weights((4, 1, 1)), kinds=WIDER)
    yield from each("Clip", X, 0.0, 6.0, kinds=WIDER)
    yield from each("Clip", X, Fed(()), Fed(()))
    yield from each("Gelu", X, approximate="tanh")
    yield from each("HardSigmoid", X, alpha=1 / 6)
    for to in (1, 2, 6, 7, 9, 10, 11):
        yield from each("Cast", X, kinds=("float32", "float16", "uint8", "int32", "int64", "bool"), to=to)


def products() -> Iterator[Recipe]:
    kernel = Weights((4, 4, 3, 3))
    yield from each("Conv", X, kernel, bias(), kinds=PRODUCTS)
    yield from each("Conv", X, kernel, kinds=WEIGHTS_ONLY)
    yield from each("MatMul", ROWS, Weights((6, 4), 1), kinds=WEIGHTS_ONLY)
    yield from each("Conv", X, Weights((4, 4, 3, 3), 1), kinds=("uint8+int8+channels",))
    yield from each("ConvTranspose", X, kernel, kinds=("uint8+int8+channels",))
    yield from each("MatMul", ROWS, Weights((6, 4)), kinds=("uint8+int8+channels",))
    for attributes in (
        {"strides": [2, 2]},
        {"dilations": [2, 2]},
        {"pads": [1, 0, 2, 1]},
        {"auto_pad": "SAME_LOWER"},
    ):
        yield from each("Conv ConvTranspose", X, kernel, **attributes)
    yield from each("Conv ConvTranspose", X, Fed((4, 4, 3, 3)))
    yield from each("Conv ConvTranspose", LINE, Weights((4, 4, 3)), pads=[1, 1])
    yield from each("Conv ConvTranspose", VOLUME, Weights((4, 4, 3, 3, 3)))
    for groups in (2, 4):
        yield from each("Conv ConvTranspose", X, Weights((4, 4 // groups, 3, 3)), group=groups)
    yield from each("ConvTranspose", X, Weights((4, 4, 3, 3), 1), kinds=PRODUCTS)
    yield from each("ConvTranspose", X, kernel, strides=[2, 2], output_padding=[1, 1])
    yield from each("MatMul", ROWS, Weights((6, 4), 1), kinds=PRODUCTS)
    yield from each("MatMul", X, Weights((6, 4), 1), kinds=PRODUCTS)
    yield from each("MatMul", X, X, kinds=WIDER)
    yield from each("MatMul", VOLUME, VOLUME)
    yield from each("MatMul", DEEP, DEEP)
    yield from each("MatMul", ROWS, Weights((6,)))
    yield from each("Gemm", ROWS, Weights((4, 6)), bias(), kinds=PRODUCTS, transB=1)
    for scalars in ({}, {"transA": 1}, {"alpha": 0.5}, {"beta": 0.5}):
        yield from each("Gemm", Fed((4, 4)), Weights((4, 4)), bias(), **scalars)
    yield from each("Gemm", Fed((4, 4)), Fed((4, 4)))
    yield from each("Gemm", Fed((4, 4)), Weights((4, 4)), beta=0.0)
    yield from each("Gemm", Fed((4, 4)), Weights((4, 4)), Weights((4, 4), is_bias=True))
    for equation in ("bhij,bhjk->bhik", "bhid,bhjd->bhij", "abcd,abcd->ab"):
        yield from each("Einsum", X, X, kinds=USUAL, equation=equation)
    yield from each("Einsum", ROWS, Weights((6, 4)), kinds=USUAL, equation="ij,jk->ik")


def windows_and_norms() -> Iterator[Recipe]:
    pools = "AveragePool MaxPool LpPool"
    yield from each(pools, X, kinds=WIDER, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    yield from each(pools, X, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    yield from each(pools, X, kernel_shape=[2, 2], dilations=[2, 2])
    yield from each(pools, LINE, kernel_shape=[3], pads=[1, 1])
    yield from each(pools, VOLUME, kernel_shape=[2, 2, 2])
    yield from each("MaxPool", X, outputs=2, kernel_shape=[2, 2])
    for given, kinds in ((X, WIDER), (LINE, FEW), (VOLUME, FEW)):
        yield from each("GlobalAveragePool GlobalMaxPool Softmax LogSoftmax", given, kinds=kinds)
        yield from each("InstanceNormalization", given, Weights((4,)), bias(), kinds=kinds)
        yield from each("BatchNormalization", given, Weights((4,)), bias(), *[Weights((4,))] * 2, kinds=kinds)
    yield from each("Softmax LogSoftmax Hardmax LpNormalization", X, axis=1)
    yield from each("Hardmax LpNormalization", X, kinds=WIDER)
    yield from each("LpNormalization", X, p=1)
    yield from each("LpPool", X, kernel_shape=[2, 2], p=3)
    yield from each("InstanceNormalization", X, Weights((4,)), bias(), kinds=NORMS[-3:])
    yield from each("LayerNormalization", X, Weights((6,)), bias(6), kinds=NORMS)
    yield from each("LayerNormalization", LINE, Weights((6,)), axis=2)
    yield from each("LayerNormalization", LINE, Weights((4, 6)), axis=1)
    yield from each("LayerNormalization", LINE, Weights((6,)), outputs=3)
    yield from each("GroupNormalization", X, Weights((4,)), bias(), num_groups=2)
    yield Recipe("RMSNormalization", (X, Weights((6,))), kinds=NORMS, opset=23)
    yield from each("LRN", X, kinds=WIDER, size=3)
    for op in REDUCTIONS.split():
        yield from each("Reduce" + op, X, [2, 3], kinds=WIDER)
    yield from each("ReduceMean ReduceMax ReduceSum", VOLUME, [1], keepdims=0)
    yield from each("ReduceMean", DEEP, [1])
    yield from each("ReduceMean", X, Fed((1,), "int64"))
    yield from each("ArgMax ArgMin", X, kinds=WIDER, axis=1)
    yield from each("ArgMax ArgMin", X, axis=3, select_last_index=1)
    yield from each("CumSum", X, np.int64(3), kinds=WIDER)
    yield from each("CumSum", X, np.int64(1))
    yield from each("CumSum", X, np.int64(1), exclusive=1, reverse=1)
    yield from each("TopK", X, [2], kinds=WIDER, outputs=2)
    for choice in ({"axis": 1}, {"largest": 0}, {"sorted": 0}):
        yield from each("TopK", X, [2], kinds=FEW, outputs=2, **choice)


def movement() -> Iterator[Recipe]:
    moved = (*WIDER, "bool")
    for given, kinds in ((X, moved), (VOLUME, FEW), (DEEP, FEW)):
        yield from each("Transpose Flatten", given, kinds=kinds)
        yield from each("Reshape", given, [2, -1], kinds=kinds)
        yield from each("Unsqueeze", given, [0], kinds=kinds)
        yield from each("Concat", given, given, kinds=kinds, axis=1)
        yield from each("Split", given, kinds=kinds, outputs=2, axis=1, num_outputs=2)
        yield from each("Slice", given, [0], [1], [1], kinds=kinds)
        yield from each("Gather", given, [1, 0], kinds=kinds, axis=1)
    yield from each("Squeeze", X, [0], kinds=moved)
    yield from each("Expand", X, [2, 4, 6, 6], kinds=moved)
    yield from each("Tile", X, [1, 2, 1, 1], kinds=moved)
    yield from each("Slice", X, [5], [0], [3], [-2])
    yield from each("Slice", X, Fed((1,), "int64"), [3], [3])
    yield from each("Reshape", X, Fed((2,), "int64"))
    yield from each("Gather", X, np.int64(-1), axis=1)
    yield from each("Gather", Weights((8, 4)), Fed((1, 3), "int64"), kinds=USUAL)
    yield from each("GatherElements", ROWS, np.zeros((4, 2), "int64"), kinds=WIDER, axis=1)
    yield from each("GatherND", ROWS, [[0], [2]], kinds=WIDER)
    yield from each("ScatterND", ROWS, [[0], [2]], Fed((2, 6)), kinds=WIDER)
    yield from each("ScatterElements", ROWS, [[0] * 6], Fed((1, 6)), kinds=WIDER)
    yield from each("Trilu NonZero Shape Dropout", ROWS)
    yield from each("Pad", X, [0, 0, 1, 1, 0, 0, 1, 1], kinds=WIDER)
    for mode in ("reflect", "edge", "wrap"):
        yield from each("Pad", X, [0, 0, 1, 1, 0, 0, 1, 1], mode=mode)
    yield from each("Pad", X, [0, 0, -1, 1, 0, 0, 1, 1])
    yield from each("DepthToSpace SpaceToDepth", X, kinds=WIDER, blocksize=2)
    yield from each("DepthToSpace", X, blocksize=2, mode="CRD")
    twice = np.array([1, 1, 2, 2], "float32")
    yield from each("Resize", X, None, twice, kinds=WIDER, mode="linear")
    yield from each("Resize", X, None, twice, mode="linear", antialias=1)
    yield from each("Resize", LINE, None, twice[:3], mode="linear")
    for mapping in (
        "half_pixel",
        "pytorch_half_pixel",
        "asymmetric",
        "align_corners",
        "half_pixel_symmetric",
    ):
        for mode in ("linear", "cubic"):
            yield from each("Resize", X, None, twice, mode=mode, coordinate_transformation_mode=mapping)
        for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
            yield from each(
                "Resize", X, None, twice, nearest_mode=rounding, coordinate_transformation_mode=mapping
            )
    for mode in ("linear", "nearest", "cubic"):
        yield from each("GridSample", X, Fed((1, 3, 3, 2)), kinds=USUAL, mode=mode)


def quantizers() -> Iterator[Recipe]:
    for codes in ("int8", "uint8", "int16", "uint16"):
        yield from each("QuantizeLinear", X, 0.5, np.zeros((), codes), kinds=("float32", "float16"))
        yield from each("DequantizeLinear", X, np.float32(0.5), kinds=(codes,))
    scales = np.arange(1, 5, dtype="float32")
    yield from each("QuantizeLinear", X, scales, np.zeros(4, "int8"), kinds=("float32",), axis=1)
    yield from each("DequantizeLinear", X, scales, kinds=("int8",), axis=1)
    yield from each("DequantizeLinear", X, Fed((), "float32"), kinds=("int8",))
    yield from each("DynamicQuantizeLinear", X, kinds=("float32",), outputs=3)
    yield from each("MatMulInteger", ROWS, Weights((6, 4)), kinds=("uint8", "int8"))
    yield from each("ConvInteger", X, Weights((4, 4, 3, 3)), kinds=("uint8", "int8"))
    for codes in ("uint8", "int8"):
        grid = (np.float32(0.5), np.zeros((), codes))
        for weight_grid in ((np.float32(0.5), np.int8(0)), (scales, np.zeros(4, "int8"))):
            for op, shape in (("QLinearConv", (4, 4, 3, 3)), ("QLinearMatMul", (6, 4))):
                yield from each(op, X, *grid, np.ones(shape, "int8"), *weight_grid, *grid, kinds=(codes,))


RECIPES = [*elementwise(), *products(), *windows_and_norms(), *movement(), *quantizers()]
