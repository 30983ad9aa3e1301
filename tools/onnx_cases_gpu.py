"""Cases for the fused operators that ONNX Runtime runs only on a GPU.

Each is held against the standard operators that its optimizer replaces with it, run on the CPU.
"""

from typing import Any

import numpy as np
from onnx_cases import Array, Cases


def result(c: Cases, op: str, *inputs: str, **attributes: Any) -> str:
    return c.node(op, list(inputs), 1, **attributes)[0]


def group_norms(c: Cases) -> None:
    for channels_last, activation, skipping in [(1, 1, False), (0, 0, False), (1, 0, True), (0, 1, True)]:
        x = c.x(2, 3, 4, 6) if channels_last else c.x(2, 6, 3, 4)
        inputs = [x, c.weights(6), c.weights(6)]
        y = result(c, "Transpose", x, perm=[0, 3, 1, 2]) if channels_last else x
        if skipping:
            inputs += [c.x(2, 6), c.weights(6)]
            offsets = result(c, "Add", *inputs[3:])
            y = result(c, "Add", y, result(c, "Unsqueeze", offsets, c.constant([2, 3])))
        y = result(c, "GroupNormalization", y, *inputs[1:3], num_groups=3, epsilon=1e-3)
        if activation:
            y = result(c, "Mul", y, result(c, "Sigmoid", y))
        if channels_last:
            y = result(c, "Transpose", y, perm=[0, 2, 3, 1])
        options: dict[str, Any] = {
            "groups": 3,
            "epsilon": 1e-3,
            "channels_last": channels_last,
            "activation": activation,
        }
        c.check_as(y, "ms:SkipGroupNorm" if skipping else "ms:GroupNorm", inputs, **options)


def position_buckets(length: int, buckets: int, distance: int, bidirectional: bool) -> Array:
    """T5's: exact for near positions, logarithmic up to `distance`."""
    back = np.subtract.outer(np.arange(length), np.arange(length))
    buckets //= 1 + bidirectional
    away = np.abs(back) if bidirectional else np.maximum(back, 0)
    exact = buckets // 2
    far = exact + np.log(np.maximum(away, 1) / exact) / np.log(distance / exact) * (buckets - exact)
    near_or_far = np.where(away < exact, away, np.minimum(far.astype(np.int64), buckets - 1))
    return np.asarray(near_or_far + buckets * (bidirectional & (back < 0)))


def gpu_fusions(c: Cases) -> None:
    group_norms(c)
    x, weights, bias = c.x(2, 3, 4), c.weights(4, 6), c.weights(6)
    product = result(c, "MatMul", x, weights)
    biased = result(c, "Add", product, bias)
    c.check_as(result(c, "Gelu", biased, approximate="tanh"), "ms:GemmFastGelu", [x, weights, bias])
    skip = c.x(2, 3, 6)
    c.check_as(result(c, "Add", biased, skip), "ms:BiasAdd", [product, bias, skip])
    left, right = c.node("Split", [biased], 2, axis=-1, num_outputs=2)
    c.check_as(result(c, "Mul", left, result(c, "Gelu", right)), "ms:BiasSplitGelu", [product, bias])

    image, kernel = c.x(1, 5, 6, 4), c.floats(6, 2, 3, 2)
    window: dict[str, Any] = {"group": 2, "strides": [2, 1], "pads": [1, 0, 0, 1]}
    y = result(
        c, "Conv", result(c, "Transpose", image, perm=[0, 3, 1, 2]), c.constant(kernel), bias, **window
    )
    inputs = [image, c.constant(kernel.transpose(0, 2, 3, 1)), bias]
    c.check_as(result(c, "Transpose", y, perm=[0, 2, 3, 1]), "ms:NhwcConv", inputs, 1e-5, **window)

    for both_ways in (False, True):
        table, length = c.floats(16, 2), c.feed(np.array(27))
        y = result(
            c,
            "Gather",
            c.constant(table.T[None]),
            c.constant(position_buckets(27, 16, 21, both_ways)),
            axis=2,
        )
        inputs = [c.constant(table.T.reshape(table.shape)), length, length]
        c.check_as(y, "ms:RelativePositionBias", inputs, max_distance=21, is_bidirectional=int(both_ways))


def ordered(c: Cases) -> None:
    zero = c.constant(0, np.int8)

    def real(codes: str, scale: str) -> str:
        return result(c, "DequantizeLinear", codes, scale, axis=-1)

    def codes_of(values: str, scale: str) -> str:
        return result(c, "QuantizeLinear", values, scale, zero)

    def dense(values: str, *scales: int) -> tuple[str, list[str]]:
        codes, scale, bias = c.codes(np.int8, 8, 12), c.scale(*scales, size=0.004), c.weights(12)
        y = result(c, "Add", result(c, "MatMul", values, real(c.constant(codes), scale)), bias)
        return y, [c.constant(codes.T.reshape(codes.shape)), scale, bias]

    x, out = [c.feed(c.codes(np.int8, 2, 5, 8)), c.scale()], c.scale(size=0.04)
    rows: dict[str, Any] = {"order_X": 1, "order_Y": 1}
    c.check_as(codes_of(result(c, "Gelu", real(*x)), out), "ms:QOrderedGelu", [*x, out], 0, **rows)
    affine = [c.weights(8), c.weights(8)]
    y = codes_of(result(c, "LayerNormalization", real(*x), *affine), out)
    c.check_as(y, "ms:QOrderedLayerNormalization", [*x, *affine, out], 0, **rows)
    for residual in ([], [c.feed(c.codes(np.int8, 2, 5, 12)), c.scale()]):
        y, (weights, scale, bias) = dense(real(*x), *([12] if residual else []))
        y = codes_of(result(c, "Add", y, real(*residual)) if residual else y, out)
        inputs = [*x, weights, scale, out, bias, *residual]
        c.check_as(y, "ms:QOrderedMatMul", inputs, 0, order_A=1, order_B=0, order_Y=1)

    scales = [c.scale(size=size) for size in (0.04, 0.04, 0.04, 0.1, 0.01)]
    projections = [dense(real(*x), 12) for _ in range(3)]
    rounded = [real(codes_of(y, scale), scale) for (y, _), scale in zip(projections, scales, strict=False)]
    queries, keys, values = (
        result(c, "Transpose", result(c, "Reshape", y, c.constant([2, 5, 3, 4])), perm=order)
        for y, order in zip(rounded, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
    )
    mask = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], np.int32)
    y = real(codes_of(result(c, "MatMul", queries, keys), scales[3]), scales[3])
    y = result(c, "Div", y, c.constant(2, np.float32))
    y = result(c, "Softmax", result(c, "Add", y, c.constant((mask[:, None, None] - 1) * 1e4, np.float32)))
    y = result(c, "MatMul", real(codes_of(y, scales[4]), scales[4]), values)
    y = result(c, "Reshape", result(c, "Transpose", y, perm=[0, 2, 1, 3]), c.constant([2, 5, 12]))
    parameters = [stored[kind] for kind in range(3) for _, stored in projections]
    inputs = [*x, *scales[:3], *parameters, *scales[3:], out, c.feed(mask)]
    options: dict[str, Any] = {
        "order_input": 1,
        "order_weight": 0,
        "order_output": 1,
        "qkv_hidden_sizes": [12] * 3,
    }
    c.check_as(codes_of(y, out), "ms:QOrderedAttention", inputs, 0, num_heads=3, **options)
