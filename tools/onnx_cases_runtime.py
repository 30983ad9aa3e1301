"""The operators that ONNX Runtime's quantizers and optimizers write."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper
from onnx_cases import Cases

# Weights keep to seven bits, because ONNX Runtime's sums saturate on processors without VNNI.
SEVEN_BITS = 0.5


def coded(c: Cases, kind: Any, *shape: int) -> list[str]:
    return [c.feed(c.codes(kind, *shape)), *rounding(c, kind)]


def rounding(c: Cases, kind: Any, size: float = 0.02) -> list[str]:
    middle = 128 if kind == np.uint8 else 0
    return [c.scale(size=size), c.constant(middle + c.between(-20, 20), kind)]


def coded_weights(c: Cases, channels: int, *shape: int) -> list[str]:
    each = c.pick((), (channels,))
    return [
        c.constant(c.codes(np.int8, *shape, share=SEVEN_BITS)),
        c.scale(*each),
        c.constant(np.zeros(each, np.int8)),
    ]


def linear_family(c: Cases) -> None:
    for kind in (np.uint8, np.int8):
        x, other = coded(c, kind, 1, 2, 4, 4), coded(c, kind, 4)
        for op in ("Add", "Mul"):
            c.check(f"ms:QLinear{op}", [*x, *other, *rounding(c, kind)], tolerance=1)
        c.check("ms:QLinearSigmoid", [*x, *rounding(c, kind, 0.008)], tolerance=1)
        c.check("ms:QLinearLeakyRelu", [*x, *rounding(c, kind)], alpha=0.2, tolerance=1)
        for last in (0, 1):
            c.check(
                "ms:QLinearGlobalAveragePool", [*x, *rounding(c, kind, 0.01)], channels_last=last, tolerance=1
            )
            c.check(
                "ms:QLinearAveragePool",
                [*x, *rounding(c, kind)],
                kernel_shape=[2, 2],
                pads=[1, 0, 0, 1],
                count_include_pad=last,
                channels_last=last,
                tolerance=1,
            )
        probabilities = [c.constant(1 / 256, np.float32), c.constant(np.iinfo(kind).min, kind)]
        for opset in (11, 13):
            c.check("ms:QLinearSoftmax", [*x, *probabilities], opset=opset, axis=2, tolerance=1)
        c.check(
            "ms:QLinearConcat", [*rounding(c, kind), *x, *coded(c, kind, 1, 1, 4, 4)], axis=1, tolerance=1
        )
        condition = c.feed(c.floats(4, 4) > 0)
        c.check("ms:QLinearWhere", [condition, *x, *other, *rounding(c, kind)], tolerance=1)
        c.check("ms:NhwcMaxPool", x[:1], kernel_shape=[2, 2])
    wide = [c.scale(size=1e-4), c.constant(30000, np.uint16)]
    c.check("ms:DequantizeLinear", [*c.node("ms:QuantizeLinear", [c.x(8), *wide]), *wide])


def products(c: Cases) -> None:
    for kind in (np.uint8, np.int8):
        y, bias = rounding(c, kind, 0.06), c.constant(c.codes(np.int32, 4, share=1e-6))
        c.check(
            "QLinearConv",
            [*coded(c, kind, 1, 4, 4, 4), *coded_weights(c, 4, 4, 2, 3, 3), *y, bias],
            group=2,
            pads=[1, 1, 0, 1],
        )
        c.check(
            "ms:QLinearConv",
            [*coded(c, kind, 1, 4, 4, 2), *coded_weights(c, 4, 4, 2, 2, 2), *y, bias],
            channels_last=1,
        )
        c.check("QLinearMatMul", [*coded(c, kind, 2, 3, 8), *coded_weights(c, 4, 8, 4), *y])
        c.check(
            "ms:QGemm", [*coded(c, kind, 3, 8), *coded_weights(c, 4, 4, 8), bias, *y], transB=1, alpha=0.5
        )
        c.check("ms:QGemm", [*coded(c, kind, 8, 3), *coded_weights(c, 4, 8, 4), bias], transA=1)
    x, weights = coded(c, np.uint8, 2, 3, 8), coded_weights(c, 4, 8, 4)
    c.check("ms:MatMulIntegerToFloat", [x[0], weights[0], x[1], weights[1], x[2], weights[2], c.weights(4)])
    c.check("ms:DynamicQuantizeMatMul", [c.x(2, 3, 8), *coded_weights(c, 4, 8, 4), c.weights(4)])
    for each in ((2,), (2, 12)):
        codes = [c.constant(c.codes(np.int8, 2, size, 12, share=SEVEN_BITS)) for size in (2, 3)]
        parameters = [c.scale(*each), c.constant(np.zeros(each, np.int8))]
        c.check(
            "ms:DynamicQuantizeLSTM",
            [c.x(3, 1, 2), *codes, c.weights(2, 24), "", "", "", "", *parameters * 2],
            3,
            direction="bidirectional",
            hidden_size=3,
            tolerance=1e-4,
        )


def dynamic_chains(c: Cases) -> None:
    for op, shape, weights, channels in (
        ("MatMulInteger", (2, 3, 8), (8, 4), (4,)),
        ("ConvInteger", (1, 2, 4, 4), (4, 2, 2, 2), (1, 4, 1, 1)),
    ):
        for biased in (False, True):
            codes, scale, zero = c.node("DynamicQuantizeLinear", [c.x(*shape)], 3)
            stored = c.constant(c.codes(np.uint8, *weights, share=SEVEN_BITS))
            sums = c.node(op, [codes, stored, zero, c.constant(60, np.uint8)])
            if biased:
                sums = c.node("Add", [*sums, c.constant(c.codes(np.int32, *channels, share=1e-6))])
            scales = [scale, c.scale(*c.pick((), channels))]
            factors = [*c.node("Cast", sums, to=TensorProto.FLOAT), *c.node("Mul", scales[:: c.pick(1, -1)])]
            c.check("Mul", factors[:: c.pick(1, -1)])


def blocked(c: Cases) -> None:
    for bits in (2, 4, 8):
        x, codes = c.x(2, 40), c.constant(c.codes(np.uint8, 3, 3, 2 * bits))
        packed_zeros = c.constant(c.codes(np.uint8, 3 * ((3 * bits + 7) // 8)))
        real_zeros = [c.constant(c.floats(9, lowest=4, highest=9))] if bits == 4 else []
        for zeros in ("", packed_zeros, *real_zeros):
            c.check(
                "ms:MatMulNBits",
                [x, codes, c.scale(9), zeros, "", c.pick("", c.weights(3))],
                K=40,
                N=3,
                bits=bits,
                block_size=16,
                tolerance=1e-4,
            )
    for book, depth in ((0, 32), (1, 32), (1, 24)):
        stored = [c.constant(c.codes(np.uint8, 2 * depth)), c.scale(depth // 4, size=1)]
        c.check("ms:MatMulBnb4", [c.x(2, depth), *stored], K=depth, N=4, block_size=16, quant_type=book)
    rows = c.feed(np.array([[2, 0], [-1, 1]]))
    for bits in (4, 8):
        table = c.constant(c.codes(np.uint8, 3, 6 * bits))
        for zeros in ("", c.constant(c.codes(np.uint8, 3, (3 * bits + 7) // 8))):
            c.check("ms:GatherBlockQuantized", [table, rows, c.scale(3, 3), zeros], bits=bits, block_size=16)
    for code, lowest in ((TensorProto.INT4, -8), (TensorProto.UINT4, 0)):
        kind = helper.tensor_dtype_to_np_dtype(code)
        table, zero_points = (
            c.constant(c.random.integers(lowest, lowest + 16, (3, size)), kind) for size in (20, 2)
        )
        for zeros in ("", zero_points):
            c.check("ms:GatherBlockQuantized", [table, rows, c.scale(3, 2), zeros], block_size=16)


def fused_layers(c: Cases) -> None:
    x, bias, scale = c.x(2, 2, 4), c.weights(4), c.weights(4)
    for op, inputs in (("Gelu", [x]), ("QuickGelu", [x]), ("BiasGelu", [x, bias]), ("FastGelu", [x, bias])):
        c.check(f"ms:{op}", inputs)
    c.check("SimplifiedLayerNormalization", [x, scale], axis=-1, epsilon=0.01)
    for op, parameters in (
        ("SkipLayerNormalization", [scale, c.weights(4)]),
        ("SkipSimplifiedLayerNormalization", [scale]),
    ):
        c.check(f"ms:{op}", [x, c.x(2, 2, 4), *parameters, bias], 4, epsilon=0.01)
        for index in (1, 2):
            del c.tolerances[c.nodes[-1].output[index]]
            c.nodes[-1].output[index] = ""
    image, kernel = c.x(1, 2, 3, 3), c.weights(2, 2, 2, 2)
    c.check("ms:FusedConv", [image, kernel, c.weights(2), c.x(1, 2, 2, 2)], activation="Relu")
    c.check("ms:FusedConv", [image, kernel], activation="Clip", activation_params=[-0.2, 0.3])
    c.check("ms:FusedGemm", [c.x(2, 3), c.weights(3, 4), bias], activation="LeakyRelu", activation_alpha=0.1)
    c.check("ms:FusedMatMul", [x, c.x(3, 2, 4)], transB=1, transBatchB=1, alpha=0.5)
    words, segments = (c.feed(c.random.integers(0, count, (2, 3)).astype(np.int32)) for count in (5, 2))
    mask = c.feed(np.array([[1, 1, 0], [1, 1, 1]], np.int32))
    tables = [c.weights(5, 4), c.weights(4, 4)]
    c.check("ms:EmbedLayerNormalization", [words, segments, *tables, c.weights(2, 4), scale, bias, mask], 3)
    c.check(
        "ms:EmbedLayerNormalization", [words, "", *tables, "", scale, bias, "", segments], 2, epsilon=0.01
    )
    tables = [c.constant(c.codes(np.uint8, *shape)) for shape in ((5, 4), (4, 4), (2, 4), (4,), (4,))]
    scales, zeros = zip(*(rounding(c, np.uint8) for _ in tables), strict=True)
    c.check(
        "ms:QEmbedLayerNormalization", [words, segments, *tables, mask, *scales, *zeros], 2, tolerance=1e-4
    )


def attention(c: Cases) -> None:
    def integers(values: Any) -> str:
        return c.feed(np.array(values, np.int32))

    x, weights, bias = c.x(2, 3, 4), c.weights(4, 12), c.weights(12)
    flags = integers([[1, 1, 0], [1, 1, 1]])
    for mask in ("", flags, integers([2, 3]), integers([3, 2, 1, 0]), integers(np.tril(np.ones((2, 3, 3))))):
        c.check("ms:Attention", [x, weights, bias, mask], num_heads=2)
    c.check(
        "ms:Attention",
        [x, weights, bias, flags],
        num_heads=2,
        unidirectional=1,
        scale=0.3,
        mask_filter_value=-2.0,
    )
    c.check("ms:Attention", [x, weights, bias, "", c.x(2, 2, 2, 2, 2)], 2, num_heads=2, unidirectional=1)
    c.check(
        "ms:Attention", [x, weights, bias, "", "", c.x(1, 2, 3, 3)], num_heads=2, qkv_hidden_sizes=[2, 2, 8]
    )
    codes, stored = coded(c, np.uint8, 2, 3, 4), coded_weights(c, 12, 4, 12)
    c.check(
        "ms:QAttention",
        [codes[0], stored[0], bias, codes[1], stored[1], flags, codes[2], stored[2]],
        num_heads=2,
        tolerance=1e-4,
    )
    keys, values, cache = c.x(2, 3, 4), c.x(2, 3, 4), [c.x(2, 2, 2, 2), c.x(2, 2, 2, 2)]
    c.check("ms:MultiHeadAttention", [x, keys, values, bias, flags, c.x(2, 2, 3, 3)], num_heads=2)
    c.check(
        "ms:MultiHeadAttention", [x, keys, values, bias, "", "", *cache], 3, num_heads=2, unidirectional=1
    )
    c.check("ms:MultiHeadAttention", [x, *cache], num_heads=2)
    angles = [c.weights(6, 2), c.weights(6, 2)]
    c.check("ms:RotaryEmbedding", [c.x(2, 3, 8), c.feed(np.array([2])), *angles], interleaved=1)
    c.check(
        "ms:RotaryEmbedding",
        [c.x(1, 2, 3, 6), c.feed(np.array([[4, 0, 1]])), *angles],
        num_heads=2,
        rotary_embedding_dim=4,
    )


def grouped_attention(c: Cases) -> None:
    def lengths(each: list[int]) -> list[str]:
        return [c.feed(np.array(each, np.int32) - 1), c.feed(np.array(max(each), np.int32))]

    op, heads = "ms:GroupQueryAttention", {"num_heads": 2, "kv_num_heads": 1}
    prompt, angles = [c.x(1, 3, 32), c.x(1, 3, 16), c.x(1, 3, 16)], [c.weights(6, 8), c.weights(6, 8)]
    past = [c.x(1, 1, 2, 16), c.x(1, 1, 2, 16)]
    variants: list[tuple[list[str], dict[str, Any]]] = [
        ([*prompt, "", "", *lengths([3])], {"local_window_size": 2, "softcap": 0.5}),
        ([*prompt, *past, *lengths([5]), *angles], {"do_rotary": 1, "rotary_interleaved": c.between(0, 1)}),
        (
            [*prompt, "", "", *lengths([3]), *angles, c.feed(np.array([[2, 3, 4]])), c.x(1, 2, 3, 3)],
            {"do_rotary": 1},
        ),
        ([c.x(2, 1, 64), "", "", c.x(2, 1, 2, 16), c.x(2, 1, 2, 16), *lengths([3, 2])], {"scale": 0.4}),
    ]
    for inputs, options in variants:
        c.check(op, inputs, 3, 1e-4, **heads, **options)
