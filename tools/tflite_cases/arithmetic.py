"""Elementwise operators, pools and reductions."""

import numpy as np

from .builder import PLAIN, QUANTIZED, Case, Coding, recipe

REAL = ("float32", *QUANTIZED)


def unit_coding(case: Case, lowest: int) -> Coding | None:
    """What kernels demand of a result that lies from `lowest`, 0 or -1, to 1."""
    if case.type == "int16":
        return 2**-15, 0
    return (2.0 ** (-8 - lowest), np.iinfo(case.type).min - 128 * lowest) if case.type in QUANTIZED else None


def broadcast_pair(case: Case) -> tuple[list[int], list[int]]:
    shape = [*case.shape(0, 3, 3), case.between(4, 8)]
    other = [length if case.between(0, 3) else 1 for length in shape][
        case.between(0, len(shape)) * case.flip() :
    ]
    return (shape, other) if case.flip() else (other, shape)


@recipe("ABS CEIL COS ELU FLOOR HARD_SWISH NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIN SQUARE", REAL)
def unary(case: Case) -> None:
    case.output(6)
    case.apply([case.input([2, 24], 7)])


@recipe("EXP LOG RSQRT SQRT", REAL)
def unary_on_positives(case: Case) -> None:
    case.output(8)
    case.slack = None if case.type == "int16" else 1
    case.apply([case.input([48], 2, positive=case.operator != "EXP")])


@recipe("LOGISTIC TANH", (*REAL, "int16+exact"))
def saturating(case: Case) -> None:
    case.output(coding=unit_coding(case, -1 if case.operator == "TANH" else 0))
    case.slack = 12 if case.type == "int16" else 1
    coding = (2.0 ** -case.between(11, 12), 0) if case.variants else None
    case.apply([case.input([64], case.between(2, 12), coding=coding)])


@recipe("GELU", REAL)
def gelu(case: Case) -> None:
    case.output()
    case.apply([case.input([48])], "Gelu", approximate=case.flip())


@recipe("LEAKY_RELU", REAL)
def leaky_relu(case: Case) -> None:
    case.output()
    case.apply([case.input([48])], "LeakyRelu", alpha=case.random.uniform(-0.5, 1.5))


@recipe("PRELU", REAL)
def prelu(case: Case) -> None:
    case.output()
    case.apply([case.input([1, 3, 4, 4]), case.input([1, case.between(0, 1) * 3 + 1, 4], 1)])


@recipe("QUANTIZE", [f"{given}+{result}" for given in REAL for result in QUANTIZED])
def quantize(case: Case) -> None:
    case.output(type_name=case.variants[0])
    case.apply([case.input([48])])


@recipe("DEQUANTIZE", (*QUANTIZED, "float16", "int8+channels", "int4"))
def dequantize(case: Case) -> None:
    case.output(type_name="float32")
    if case.type == "float16":
        case.apply([case.constant(case.random.normal(size=9), "float16")])
    elif case.variants or case.type == "int4":
        scales = case.random.uniform(0.1, 1, 3 if case.variants else 1)
        case.apply([case.constant(case.random.integers(-8, 8, [3, 3, 3]), case.type, (scales, 0), 1)])
    else:
        case.apply([case.input([24])])


@recipe("FAKE_QUANT", ["float32"])
def fake_quant(case: Case) -> None:
    case.output()
    case.apply(
        [case.input([24])],
        "FakeQuant",
        min=-case.random.uniform(0, 4),
        max=case.random.uniform(1, 4),
        numBits=case.between(2, 8),
    )


@recipe("ADD SUB", (*PLAIN, "int16+powers"))
def additive(case: Case) -> None:
    shapes = broadcast_pair(case)
    if case.variants:
        exponents = case.random.permutation([12, case.between(12, 14)])
        inputs = [case.input([24], coding=(2.0**-exponent, 0)) for exponent in exponents]
        case.output(coding=(2**-12, 0))
    else:
        inputs = [case.input(shape, case.between(1, 4)) for shape in shapes]
        case.output(6)
    case.apply(
        inputs,
        case.operator.title(),
        fusedActivationFunction=case.activation(),
        potScaleInt16=bool(case.variants) or case.flip(),
    )


@recipe("MUL DIV")
def multiplicative(case: Case) -> None:
    first, second = broadcast_pair(case)
    case.output(10)
    x = case.input(first)
    coding = case.coding_of(x)
    if case.operator == "DIV" and coding:
        # Near zero the interpreter shifts by more than 31 bits, with a result that depends on the processor.
        case.feeds[x][np.abs(case.feeds[x].astype(int) - coding[1]) < 16] = coding[1] + 16
    case.apply(
        [x, case.input(second, positive=case.operator == "DIV")],
        case.operator.title(),
        fusedActivationFunction=case.activation(),
    )


@recipe("SQUARED_DIFFERENCE")
def squared_difference(case: Case) -> None:
    case.output(30)
    case.slack = 8 if case.type == "int16" else 1
    case.apply([case.input(shape) for shape in broadcast_pair(case)])


@recipe("FLOOR_DIV FLOOR_MOD POW", ("float32", "int32"))
def with_positive_operand(case: Case) -> None:
    first, second = broadcast_pair(case)
    case.output()
    case.apply([case.input(first, 9, positive=case.operator == "POW"), case.input(second, positive=True)])


@recipe("MAXIMUM MINIMUM")
def extreme(case: Case) -> None:
    first, second = broadcast_pair(case)
    x = case.input(first)
    case.output(like=x)
    case.apply([x, case.input(second, like=x)])


@recipe("ADD_N", ("float32", "int32"))
def add_n(case: Case) -> None:
    shape = case.shape()
    case.output()
    case.apply([case.input(shape) for _ in range(case.between(2, 4))])


@recipe("EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL")
def comparison(case: Case) -> None:
    first, second = broadcast_pair(case)
    x = case.input(first, 2)
    case.output(type_name="bool")
    case.slack = None if case.type in QUANTIZED else 0
    case.apply([x, case.input(second, 2, like=x if case.flip() else None)])


@recipe("LOGICAL_AND LOGICAL_OR LOGICAL_NOT", ["bool"])
def logical(case: Case) -> None:
    case.output()
    case.apply([case.input(shape) for shape in broadcast_pair(case)[case.operator == "LOGICAL_NOT" :]])


@recipe("SELECT SELECT_V2")
def select(case: Case) -> None:
    shape = [*case.shape(1, 2), case.between(2, 4)]
    condition = shape if case.flip() else shape[:1] if case.operator == "SELECT" else shape[-1:]
    x = case.input(shape)
    case.output(like=x)
    case.apply([case.input(condition, type_name="bool"), x, case.input(shape, like=x)])


@recipe("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", REAL)
def pool(case: Case) -> None:
    x = case.input([case.between(1, 2), case.between(4, 6), 5, 2])
    case.output(like=x)
    case.apply(
        [x],
        "Pool2D",
        padding=case.between(0, 1),
        strideH=case.between(1, 3),
        strideW=case.between(1, 2),
        filterHeight=case.between(1, 4),
        filterWidth=case.between(1, 3),
        fusedActivationFunction=case.activation(),
    )


def emit_reduction(case: Case, x: int) -> None:
    rank = len(case.tensors[x].shape)
    axes = [1, 2] if rank == 4 and case.flip() else case.random.integers(-rank, rank, case.between(1, 2))
    case.apply([x, case.constant(axes)], "Reducer", keepDims=case.flip())


@recipe("MEAN SUM", (*PLAIN, "int8+same", "uint8+same"))
def mean(case: Case) -> None:
    x = case.input(case.shape(2, 4))
    # The reference kernel for SUM reads int8 codes as uint8.
    case.default_kernel = case.operator == "SUM" and case.type == "int8"
    case.output(3 if case.operator == "MEAN" else 9, like=x if case.variants else None)
    emit_reduction(case, x)


@recipe("REDUCE_PROD")
def product(case: Case) -> None:
    case.output(3)
    case.slack = None
    emit_reduction(case, case.input(case.shape(2, 3, 3), 1.5))


@recipe("REDUCE_MAX REDUCE_MIN")
@recipe("REDUCE_ANY REDUCE_ALL", ["bool"])
def reduce_to_extreme(case: Case) -> None:
    x = case.input(case.shape(2, 4, 3))
    case.output(like=x)
    emit_reduction(case, x)


@recipe("ARG_MAX ARG_MIN")
def position(case: Case) -> None:
    wide = case.flip()
    case.output(type_name="int64" if wide else "int32")
    table = case.operator.title().replace("_", "")
    case.apply(
        [case.input(case.shape(2, 3)), case.constant([case.between(-2, 1)])],
        table,
        outputType=4 if wide else 2,
    )


@recipe("SOFTMAX", (*REAL, "int8+int16", "uint8+int16"))
def softmax(case: Case) -> None:
    if case.variants:
        case.output(type_name="int16", coding=(2**-16, -32768))
    else:
        case.output(coding=unit_coding(case, 0))
    case.slack = 40 if case.type == "int16" else 1
    case.apply(
        [case.input([3, case.between(1, 20)], case.between(1, 20))],
        "Softmax",
        beta=1 if case.flip() else case.random.uniform(0.3, 2),
    )


@recipe("LOG_SOFTMAX", REAL)
def log_softmax(case: Case) -> None:
    case.output(coding=(1 / 16, 255 if case.type == "uint8" else 127))
    case.apply([case.input([3, case.between(1, 20)], case.between(1, 12))])


@recipe("L2_NORMALIZATION", REAL)
def l2_normalization(case: Case) -> None:
    case.output(coding=unit_coding(case, -1))
    case.apply([case.input([3, case.between(1, 12)])], "L2Norm")


@recipe("LOCAL_RESPONSE_NORMALIZATION", ["float32"])
def local_response_normalization(case: Case) -> None:
    case.default_kernel = True  # The reference kernel leaves the last channel out of its window.
    case.output()
    case.apply(
        [case.input([1, 2, 2, 6])],
        "LocalResponseNormalization",
        radius=case.between(0, 3),
        bias=1.5,
        alpha=0.3,
        beta=0.75,
    )


@recipe("CUMSUM", ("float32", "int32"))
def cumsum(case: Case) -> None:
    case.output()
    case.apply(
        [case.input(case.shape(2, 3)), case.constant(case.between(-2, 1))],
        "Cumsum",
        exclusive=case.flip(),
        reverse=case.flip(),
    )
