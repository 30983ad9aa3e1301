"""Operators that move, pick or make up values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .builder import PLAIN, Case, Shape, recipe


def move(case: Case, shape: Shape, constants: Sequence[Any] = (), table: str = "", **options: Any) -> None:
    x = case.input(shape)
    case.output(like=x)
    case.slack = 0
    case.apply([x, *(case.constant(values) for values in constants)], table, **options)


@recipe("RESHAPE")
def reshape(case: Case) -> None:
    shape = case.shape(2, 3)
    if case.flip():
        move(case, shape, [[-1, shape[0]]])
    else:
        move(case, shape, [], "Reshape", newShape=shape[::-1])


@recipe("SQUEEZE")
def squeeze(case: Case) -> None:
    move(case, [1, 3, 1, 2], [], "Squeeze", squeezeDims=[[], [0], [-2]][case.between(0, 2)])


@recipe("EXPAND_DIMS")
def expand_dims(case: Case) -> None:
    move(case, [3, 2], [case.between(-3, 2)])


@recipe("TRANSPOSE")
def transpose(case: Case) -> None:
    shape = case.shape(2, 5, 3)
    move(case, shape, [case.random.permutation(len(shape))])


@recipe("PAD PADV2")
def pad(case: Case) -> None:
    shape = case.shape(1, 4, 2)
    move(case, shape, [case.random.integers(0, 2, [len(shape), 2])])
    if case.operator == "PADV2":
        case.op.inputs.append(case.input([1], like=case.op.inputs[0]))


@recipe("MIRROR_PAD")
def mirror_pad(case: Case) -> None:
    move(case, [3, 4], [case.random.integers(0, 3, [2, 2])], "MirrorPad", mode=case.between(0, 1))


@recipe("SLICE")
def slice_(case: Case) -> None:
    move(case, [3, 4, 3], [case.random.integers(0, 2, 3), case.random.choice([-1, 1, 2], 3)])


@recipe("STRIDED_SLICE")
def strided_slice(case: Case) -> None:
    count = case.between(1, 3)
    strides = case.random.choice([-2, -1, 1, 2], count)
    low, high = case.random.choice([0, 1, -4], count), case.random.choice([3, 9, -1], count)
    special = case.between(0, count - 1)
    mask = ["ellipsisMask", "newAxisMask", "shrinkAxisMask", ""][case.between(0, 3)]
    options = {"beginMask": case.between(0, 7), "endMask": case.between(0, 7)}
    if mask:
        strides[special] = 1
        options = {name: bits & ~(1 << special) for name, bits in options.items()} | {mask: 1 << special}
    ends = [np.where(strides > 0, low, high), np.where(strides > 0, high, low), strides]
    move(case, [4, 4, 4], ends, "StridedSlice", **options)


@recipe("TILE")
def tile(case: Case) -> None:
    move(case, [2, 3], [case.shape(2, 2, 3)])


@recipe("BROADCAST_TO")
def broadcast_to(case: Case) -> None:
    move(case, [3, 1], [[case.between(1, 2), 3, case.between(1, 3)]])


@recipe("REVERSE_V2")
def reverse(case: Case) -> None:
    move(case, [2, 3, 2], [[case.between(-3, 2)]])


@recipe("GATHER")
def gather(case: Case) -> None:
    batch_dims = case.between(0, 1)
    move(
        case,
        [2, 3, 3],
        [case.random.integers(0, 2, [2, *case.shape(0, 1, 3)])],
        "Gather",
        axis=case.between(batch_dims, 2),
        batchDims=batch_dims,
    )


@recipe("GATHER_ND")
def gather_nd(case: Case) -> None:
    move(case, [3, 3, 3], [case.random.integers(0, 3, [*case.shape(1, 2, 2), case.between(1, 3)])])


@recipe("EMBEDDING_LOOKUP", ("float32", "int8", "int8+float32", "int8+float32+channels", "int4+float32"))
def embedding_lookup(case: Case) -> None:
    scales = case.random.uniform(0.1, 1, 4 if "channels" in case.variants else 1)
    table = case.constant(
        case.random.integers(-7, 8, [4, 6]), case.type, None if case.type == "float32" else (scales, 0)
    )
    rows = case.input([3], positive=True, reach=3, type_name="int32")
    case.output(like=table, type_name="float32" if case.variants else "")
    case.apply([rows, table])


@recipe("SPACE_TO_DEPTH DEPTH_TO_SPACE")
def depth_blocks(case: Case) -> None:
    shape = [1, 2, 4, 3] if case.operator == "SPACE_TO_DEPTH" else [1, 2, 2, 8]
    move(case, shape, [], case.operator.title().replace("_", ""), blockSize=2)


@recipe("SPACE_TO_BATCH_ND")
def space_to_batch(case: Case) -> None:
    if case.flip():
        move(case, [2, 3, 2, 2], [[2, 3], [[1, 0], [0, 1]]])
    else:
        move(case, [2, 4, 2], [[3], [[1, 1]]])


@recipe("BATCH_TO_SPACE_ND")
def batch_to_space(case: Case) -> None:
    move(case, [12, 2, 1, 2], [[2, 3], case.random.integers(0, 2, [2, 2])])


@recipe("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", PLAIN[:-1])
def resize(case: Case) -> None:
    mode = case.between(0, 2)
    move(
        case,
        [1, *case.shape(2, 2, 5), 2],
        [case.shape(2, 2, 7)],
        case.operator.title().replace("_", ""),
        alignCorners=mode == 1,
        halfPixelCenters=mode == 2,
    )
    if case.operator == "RESIZE_BILINEAR":
        case.slack = None if case.type == "int16" else 2


@recipe("CONCATENATION PACK", (*PLAIN, "uint8+rescaled"))
def join(case: Case) -> None:
    shape, count, axis = case.shape(2, 3, 3), case.between(2, 3), case.between(-2, 1)
    first = case.input(shape)
    like = None if case.variants else first
    parts = [first, *(case.input(shape, like=like) for _ in range(count - 1))]
    case.output(like=like)
    if case.operator == "PACK":
        case.apply(parts, "Pack", axis=axis, valuesCount=count)
    else:
        case.apply(parts, "Concatenation", axis=axis)


@recipe("SPLIT SPLIT_V UNPACK")
def split(case: Case) -> None:
    count, axis = case.between(2, 3), case.between(-2, 1)
    shape = [2, 2]
    shape[axis] = count if case.operator == "UNPACK" else 2 * count
    x = case.input(shape)
    for _ in range(count):
        case.output(like=x)
    if case.operator == "SPLIT":
        case.apply([case.constant(axis), x], "Split", numSplits=count)
    elif case.operator == "SPLIT_V":
        case.apply([x, case.constant([1, -1, 2][:count]), case.constant(axis)], "SplitV", numSplits=count)
    else:
        case.apply([x], "Unpack", num=count, axis=axis)


@recipe("TOPK_V2")
def top_k(case: Case) -> None:
    move(case, [2, 7], [case.between(1, 7)])
    case.output(type_name="int32")


@recipe(
    "CAST", ("float32+int32", "float32+bool", "int32+float32", "int64+int32", "bool+float32", "uint8+float32")
)
def cast(case: Case) -> None:
    case.output(type_name=case.variants[0])
    case.apply([case.input([9])])


@recipe("SHAPE RANK", ("float32", "int8"))
def describe(case: Case) -> None:
    case.output(type_name="int32")
    x = case.input(case.shape(1, 3, 3))
    case.apply([x], "Shape", outType=2) if case.operator == "SHAPE" else case.apply([x])


@recipe("ZEROS_LIKE", ("float32", "int32"))
def zeros_like(case: Case) -> None:
    move(case, case.shape(1, 2))


@recipe("FILL")
def fill(case: Case) -> None:
    value = case.input([])
    case.output(like=value)
    case.apply([case.constant(case.shape(1, 2)), value])


@recipe("RANGE", ("float32", "int32"))
def range_(case: Case) -> None:
    sign = 1 if case.flip() else -1
    case.output()
    case.apply(
        [
            case.constant(sign * value, case.type)
            for value in (-1, case.between(0, 9), case.random.uniform(1, 3))
        ]
    )


@recipe("ONE_HOT", ("float32", "int32"))
def one_hot(case: Case) -> None:
    case.output()
    inputs = [case.input([2, 3], type_name="int32"), case.constant(3), case.input([]), case.input([])]
    case.apply(inputs, "OneHot", axis=case.between(-1, 2))


@recipe("TFLite_Detection_PostProcess", ("float32", "float32+regular", "uint8", "uint8+regular"))
def detection(case: Case) -> None:
    boxes, classes = 16, case.between(1, 3)
    encodings = case.input([1, boxes, 4], 1)
    # Without ties: the interpreter leaves their order among the classes of one box open.
    scores = case.input(
        [1, boxes, classes + case.between(0, 1)], coding=(1 / 64, 0) if case.type == "uint8" else None
    )
    ranks = case.random.permutation(case.feeds[scores].size).reshape(case.feeds[scores].shape)
    case.feeds[scores] = (ranks if case.type == "uint8" else ranks / 64).astype(case.type)
    coding = case.coding(1)
    anchors = case.constant(case.values([boxes, 4], case.type, coding, 0.3, 0.7), case.type, coding)
    for _ in range(4):
        case.output(type_name="float32")
    case.apply(
        [encodings, scores, anchors],
        max_detections=case.between(1, 2),
        max_classes_per_detection=1,
        detections_per_class=case.between(1, 3),
        use_regular_nms=bool(case.variants),
        nms_score_threshold=0.0625,
        nms_iou_threshold=case.random.uniform(0.3, 0.7),
        num_classes=classes,
        y_scale=10.0,
        x_scale=8.0,
        h_scale=5.0,
        w_scale=4.0,
    )


def subgraph(case: Case, operator: str, shape: Shape, operand: float) -> int:
    """Adds one that applies the operator to its input and a constant, and gives its index."""
    inner = Case(operator, case.type, case.random)
    inner.buffers = case.buffers
    inner.output(type_name="bool" if operator == "LESS" else "")
    inner.apply([inner.input(shape), inner.constant(operand, case.type)])
    case.subgraphs.append(inner)
    return len(case.subgraphs)


@recipe("IF", ("float32", "int32"))
def if_(case: Case) -> None:
    case.output()
    inputs = [case.input([1], type_name="bool"), case.input([3])]
    case.apply(
        inputs,
        "If",
        thenSubgraphIndex=subgraph(case, "ADD", [3], 2),
        elseSubgraphIndex=subgraph(case, "MUL", [3], 3),
    )


@recipe("WHILE", ("float32", "int32"))
def while_(case: Case) -> None:
    case.output()
    condition = subgraph(case, "LESS", [1], case.between(0, 20))
    case.apply(
        [case.input([1])],
        "While",
        condSubgraphIndex=condition,
        bodySubgraphIndex=subgraph(case, "ADD", [1], 3),
    )
