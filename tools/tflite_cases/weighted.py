"""Convolutions, matrix products and the sequence LSTM."""

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from .builder import QUANTIZED, Case, Shape, recipe

KINDS = (
    "float32",
    "float32+int8",
    "float32+int8+channels",
    "float32+uint8",
    "float32+int4",
    "float32+int4+channels",
    "uint8",
    "int8",
    "int8+channels",
    "int8+int4",
    "int8+int4+channels",
    "int16",
    "int16+channels",
    "int16+channels+bias32",
    "int16+int4+channels",
)


def weights(case: Case, shape: Shape, axis: int, reach: float = 1) -> int:
    stored = next((name for name in ("int4", "int8", "uint8") if name in case.variants), case.type)
    if stored == "float32":
        return case.constant(case.values(shape, stored, None, -reach, reach), stored)
    if case.type == "uint8":
        coding = case.coding(reach)
        return case.constant(case.values(shape, stored, coding, -reach, reach), stored, coding)
    largest = 7 if stored == "int4" else 127
    scales = (
        case.random.uniform(0.5, 1.5, shape[axis] if "channels" in case.variants else 1) * reach / largest
    )
    codes = case.random.integers(-largest, largest + 1, shape)
    return case.constant(codes, "int8" if stored == "int16" else stored, (scales, 0), axis)


def bias(case: Case, x: int, kernel: int, length: int) -> int:
    reals = case.values([length], "float32", None, -1, 1)
    coding = case.coding_of(x)
    if not coding:
        return case.constant(reals, "float32")
    scales = coding[0] * np.array(case.tensors[kernel].quantization.scale)
    wide = case.type == "int16" and "bias32" not in case.variants
    return case.constant(np.round(reals / scales), "int64" if wide else "int32", (scales, 0))


def window(case: Case) -> dict[str, int]:
    return {
        "padding": case.between(0, 1),
        "strideH": case.between(1, 3),
        "strideW": case.between(1, 2),
        "fusedActivationFunction": case.activation(),
    }


def bias_option(case: Case) -> dict[str, int]:
    return {"quantizedBiasType": schema.TensorType.INT32} if "bias32" in case.variants else {}


# The interpreter accepts the kinds that are left out, but misreads their weights.
@recipe("CONV_2D", KINDS)
@recipe("DEPTHWISE_CONV_2D", [kind for kind in KINDS if kind != "int16+int4+channels"])
def convolution(case: Case) -> None:
    size = [case.between(1, 3), case.between(1, 3)]
    groups, channels, multiplier = case.between(1, 2), case.between(1, 3), case.between(2, 3)
    if case.type == "float32" and case.variants and "channels" not in case.variants:
        groups = 1  # With more, the interpreter reads a tensor that it never made.
    options = window(case) | {"dilationHFactor": case.between(1, 2), "dilationWFactor": case.between(1, 2)}
    x = case.input([case.between(1, 2), case.between(5, 6), 5, groups * channels])
    if case.operator == "CONV_2D":
        table, outputs = "Conv2D", groups * multiplier
        kernel = weights(case, [outputs, *size, channels], 0)
        options |= bias_option(case)
    else:
        multiplier = case.between(1, 2)
        table, outputs = "DepthwiseConv2D", groups * channels * multiplier
        kernel = weights(case, [1, *size, outputs], 3)
        options["depthMultiplier"] = multiplier
    case.output(10)
    case.apply([x, kernel, bias(case, x, kernel, outputs)], table, **options)


@recipe("TRANSPOSE_CONV", [kind for kind in KINDS if "int4" not in kind and "+uint8" not in kind])
def transposed_convolution(case: Case) -> None:
    options = window(case)
    batch, inputs, outputs = case.between(1, 2), case.between(1, 3), case.between(2, 3)
    size, result = case.shape(2, 2, 3), [case.between(3, 6), case.between(3, 5)]
    strides = options["strideH"], options["strideW"]
    given = [
        -(-(length - options["padding"] * (taps - 1)) // stride)
        for length, taps, stride in zip(result, size, strides, strict=True)
    ]
    x = case.input([batch, *given, inputs])
    kernel = weights(case, [outputs, *size, inputs], 0)
    case.output(8)
    offsets = [bias(case, x, kernel, outputs)] if case.flip() or "bias32" in case.variants else []
    case.apply(
        [case.constant([batch, *result, outputs]), kernel, x, *offsets],
        "TransposeConv",
        **options,
        **bias_option(case),
    )


@recipe("FULLY_CONNECTED", KINDS)
def fully_connected(case: Case) -> None:
    shape, outputs, keep = [*case.shape(1, 2, 3), 2 * case.between(1, 8)], case.between(2, 6), case.flip()
    depth = shape[-1] if keep or case.flip() else shape[-1] * shape[-2]
    x = case.input(shape)
    kernel = weights(case, [outputs, depth], 0)
    case.output(12)
    offsets = bias(case, x, kernel, outputs) if case.flip() or "bias32" in case.variants else -1
    case.apply(
        [x, kernel, offsets],
        "FullyConnected",
        fusedActivationFunction=case.activation(),
        keepNumDims=keep,
        **bias_option(case),
        asymmetricQuantizeInputs=case.flip(),
    )


@recipe("BATCH_MATMUL", ("float32", "float32+int8", "int8", "int16"))
def batch_matmul(case: Case) -> None:
    rows, depth, columns = case.shape(3, 3, 5)
    # With two batch axes, the dynamic-range kernel gives rows the scales of other rows.
    batches, left, right = case.shape(0, 1 if case.variants else 2, 2), case.flip(), case.flip()
    x = case.input([*batches, *((depth, rows) if left else (rows, depth))])
    shape = [*batches[case.between(0, 2) :], *((columns, depth) if right else (depth, columns))]
    y = weights(case, shape, 0) if case.variants else case.input(shape, 1)
    case.output(6)
    case.apply([x, y], "BatchMatMul", adjX=left, adjY=right, asymmetricQuantizeInputs=case.flip())


@recipe(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    [
        kind + extra
        for kind in ("float32", "float32+int8", "int8")
        for extra in ("", "+coupled+peephole", "+projected", "+normalized")
    ],
)
def sequence_lstm(case: Case) -> None:
    steps, batch, features, cells = (
        case.between(2, 4),
        case.between(1, 2),
        case.between(2, 5),
        case.between(3, 5),
    )
    integer, time_major = case.type in QUANTIZED, case.flip()
    coupled, projected, normalized = (
        name in case.variants for name in ("coupled", "projected", "normalized")
    )
    outputs = case.between(2, 4) if projected else cells
    gates = range(1 if coupled else 0, 4)

    def vector(type_name: str, scale: float, length: int = cells) -> int:
        reals = case.values([length], "float32", None, -1, 1)
        return (
            case.constant(np.round(reals / scale), type_name, (scale, 0))
            if integer
            else case.constant(reals, "float32")
        )

    def scale_of(tensor: int) -> float:
        return (case.coding_of(tensor) or (1, 0))[0]

    def state(type_name: str, length: int, scale: float, zero: int) -> int:
        index = case.tensor(
            type_name if integer else "float32", [batch, length], (scale, zero) if integer else None
        )
        case.tensors[index].isVariable = True
        return index

    inputs = [-1] * 24
    inputs[0] = case.input([steps, batch, features] if time_major else [batch, steps, features], 1)
    hidden = case.coding(1, "int8")
    result = case.coding(1.5, "int8") if projected else hidden
    assert hidden and result
    for gate in gates:
        inputs[1 + gate] = weights(case, [cells, features], 0)
        inputs[5 + gate] = weights(case, [cells, outputs], 0)
        if "peephole" in case.variants and gate != 2:
            inputs[9 + min(gate, 2)] = vector("int16", 2**-14) if integer else weights(case, [cells], 0)
        if normalized:
            inputs[20 + gate] = vector("int16", 2**-14)
        inputs[12 + gate] = vector(
            "int32", 2**-24 if normalized else scale_of(inputs[0]) * scale_of(inputs[1 + gate])
        )
    if projected:
        inputs[16] = weights(case, [outputs, cells], 0)
        inputs[17] = vector("int32", hidden[0] * scale_of(inputs[16]), outputs)
    inputs[18] = state("int8", outputs, *result)
    inputs[19] = state("int16", cells, 2.0 ** -case.between(11, 13), 0)
    if integer:
        case.op.intermediates = [case.tensor("int16", [0], (2**-12, 0)) for _ in range(4)]
        case.op.intermediates.append(case.tensor("int8", [0], hidden))
    case.output(coding=result)
    case.slack = None if normalized or projected else 4
    case.apply(
        inputs,
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=4 if integer or case.flip() else 3,
        timeMajor=time_major,
        cellClip=0.75 * case.flip(),
        projClip=0.5 * case.flip() * (not integer),
        asymmetricQuantizeInputs=case.flip(),
    )
