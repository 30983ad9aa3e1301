"""Standard operators where ONNX's own cases are thin: old opsets, options, functions and control flow."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx_cases import Cases


def window(c: Cases, axes: int = 2) -> dict[str, Any]:
    size = [c.between(2, 3) for _ in range(axes)]
    options: dict[str, Any] = {"kernel_shape": size, "strides": [c.between(1, 2) for _ in size]}
    if c.pick(True, False):
        return options | {"auto_pad": c.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    return options | {"pads": [c.between(0, 1) for _ in range(2 * axes)]}


def opset_7(c: Cases) -> None:
    x = c.x(2, 3, 4, 5)
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        c.check(op, [x])
        c.check(op, [x], axis=2)
    c.check("Clip", [x], min=-0.25, max=0.5)
    c.check("Clip", [x], max=0.1)
    c.check("Pad", [x], pads=[0, 0, 1, -1, 0, 0, 0, 2], value=1.5)
    c.check("Pad", [x], pads=[0, 0, 2, 1, 0, 0, 1, 2], mode=c.pick("reflect", "edge"))
    c.check("Slice", [x], starts=[1, -3], ends=[1000, -1], axes=[1, 3])
    c.check("Split", [x], 2, axis=3, split=[2, 3])
    c.check("Squeeze", c.node("Unsqueeze", [x], axes=[0, 3]), axes=[3])
    c.check("TopK", [x], 2, k=2, axis=2)
    c.check("Dropout", [x], ratio=0.3)
    for op in ("Sum", "Mean", "Max", "L2", "LogSumExp"):
        c.check(f"Reduce{op}", [x], axes=[1, 3], keepdims=c.between(0, 1))
    for mode in ("nearest", "linear"):
        c.check("Upsample", [c.x(1, 1, 3, 4)], scales=[1.0, 1.0, 2.0, 1.5], mode=mode)
    for shape, spatial in (((3,), 1), ((3, 4, 5), 0)):
        statistics = [c.weights(*shape), c.weights(*shape), c.weights(*shape), c.scale(*shape, size=1)]
        c.check("BatchNormalization", [x, *statistics], spatial=spatial)
    c.check("LRN", [x], size=3, alpha=0.5)
    c.check("GlobalLpPool", [x], p=3)
    c.check("AveragePool", [x], count_include_pad=1, **window(c))
    c.check(
        "MaxRoiPool",
        [x, c.constant([[1, 0, 1, 7, 5], [0, 2, 2, 3, 3]], np.float32)],
        pooled_shape=[2, 2],
        spatial_scale=0.5,
    )


def opset_10(c: Cases) -> None:
    x = c.x(1, 2, 5, 6)
    for mode in ("nearest", "linear"):
        for scales in ([1, 1, 1.5, 2], [1, 1, 0.6, 0.7]):
            c.check("Resize", [x, c.constant(scales, np.float32)], mode=mode)
    c.check("Slice", [x, *(c.constant([value]) for value in (-100, -1000, 3, -1))])
    c.check("MaxPool", [c.x(2, 2, 5, 6)], 2, storage_order=c.between(0, 1), **window(c))
    c.check("MaxPool", [x], 2, kernel_shape=[2, 2], dilations=[2, 1], strides=[2, 2], ceil_mode=1)
    regions = [c.constant([[0.5, 1, 9, 7], [-4, 2, 3, 30]], np.float32), c.constant([0, 0])]
    for mode in ("avg", "max"):
        c.check("RoiAlign", [x, *regions], mode=mode, output_height=2, output_width=3, spatial_scale=0.5)


def layers(c: Cases) -> None:
    for axes in (1, 2, 2, 3):
        options, groups = window(c, axes), c.between(1, 2)
        x, size = c.x(1, 2 * groups, *[4, 3, 3][:axes]), options["kernel_shape"]
        c.check("Conv", [x, c.weights(2 * groups, 2, *size), c.weights(2 * groups)], group=groups, **options)
        c.check(
            "ConvTranspose", [x, c.weights(2 * groups, 1, *size), c.weights(groups)], group=groups, **options
        )
    x = c.x(1, 2, 4, 5)
    c.check("ConvTranspose", [x, c.weights(2, 1, 3, 3)], strides=[2, 2], output_shape=[8, 9])
    c.check(
        "ConvTranspose", [x, c.weights(2, 1, 3, 2)], strides=[2, 3], dilations=[2, 1], output_padding=[1, 2]
    )
    for coordinates in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        for mode in ("nearest", "linear", "cubic"):
            sizes = c.constant([1, 2, c.between(2, 7), c.between(2, 7)])
            rule = c.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
            c.check(
                "Resize",
                [x, "", "", sizes],
                mode=mode,
                coordinate_transformation_mode=coordinates,
                nearest_mode=rule,
                tolerance=1e-4,
            )
    grid = c.feed(c.floats(1, 2, 3, 2, lowest=-1.6, highest=1.6))
    for mode in ("bilinear", "nearest", "bicubic"):
        for outside in ("zeros", "border", "reflection"):
            c.check("GridSample", [x, grid], mode=mode, padding_mode=outside, align_corners=c.between(0, 1))
    c.check("Einsum", [c.x(2, 3, 4), c.x(2, 4, 2), c.x(2, 5)], equation="bij,bjk,kl->lbi")
    c.check("Einsum", [c.x(2, 3, 4), c.x(2, 4, 2)], equation="...ij,...jk")
    c.check("Softmax", [c.feed(c.floats(2, 5).astype(np.float16))], tolerance=1e-3)


def recurrent(c: Cases) -> None:
    x, lengths = c.x(4, 3, 2), c.feed(np.array([4, 1, 3], np.int32))
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        for direction in ("forward", "reverse", "bidirectional"):
            count = 2 if direction == "bidirectional" else 1
            weights = [
                c.weights(count, gates * 3, 2),
                c.weights(count, gates * 3, 3),
                c.weights(count, gates * 6),
            ]
            inputs = [x, *weights, c.pick(lengths, ""), c.x(count, 3, 3)]
            options: dict[str, Any] = {"direction": direction, "hidden_size": 3}
            if op == "GRU":
                options |= {"linear_before_reset": c.between(0, 1), "clip": 0.7}
            if op == "LSTM":
                inputs += [c.x(count, 3, 3), c.weights(count, 9)]
                options |= {"input_forget": c.between(0, 1)}
            c.check(op, inputs, 3 if op == "LSTM" else 2, tolerance=1e-4, **options)
    c.check(
        "LSTM",
        [x, c.weights(1, 12, 2), c.weights(1, 12, 3)],
        3,
        hidden_size=3,
        clip=0.5,
        tolerance=1e-4,
        activations=["HardSigmoid", "LeakyRelu", "Softsign"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    )


def subgraph(nodes: list[onnx.NodeProto], inputs: dict[str, int], outputs: dict[str, int]) -> onnx.GraphProto:
    def declared(kinds: dict[str, int]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, kind, None if kind == TensorProto.FLOAT else [])
            for name, kind in kinds.items()
        ]

    return helper.make_graph(nodes, "body", declared(inputs), declared(outputs))


def control_flow(c: Cases) -> None:
    real, flag, node = TensorProto.FLOAT, TensorProto.BOOL, helper.make_node
    x, weights = c.x(2, 3), c.weights(3, 3)
    branches = {
        "then_branch": subgraph([node("MatMul", ["state", weights], ["product"])], {}, {"product": real}),
        "else_branch": subgraph([node("Add", ["state", x], ["sum"])], {}, {"sum": real}),
    }
    steps = [
        node("Less", ["trip", c.constant(2)], ["early"]),
        node("If", ["early"], ["next"], **branches),
        node("Less", ["trip", c.constant(3)], ["goes_on"]),
        node("Neg", ["next"], ["slice"]),
    ]
    body = subgraph(
        steps,
        {"trip": TensorProto.INT64, "went_on": flag, "state": real},
        {"goes_on": flag, "next": real, "slice": real},
    )
    for trips in (c.constant(2), c.constant(2**63 - 1), ""):
        c.check("Loop", [trips, c.constant(True), x], 2, body=body)
    steps = [node("Add", ["total", "item"], ["more"]), node("Mul", ["more", "item"], ["scaled"])]
    body = subgraph(steps, {"total": real, "item": real}, {"more": real, "scaled": real})
    c.check(
        "Scan",
        [c.x(2), x],
        2,
        body=body,
        num_scan_inputs=1,
        scan_input_axes=[1],
        scan_input_directions=[1],
        scan_output_axes=[-1],
        scan_output_directions=[1],
    )
    parts = c.node("SplitToSequence", [x], axis=1, keepdims=0)
    c.check("SequenceAt", [*parts, c.constant(-1)])
    c.check("SequenceLength", parts)
    c.check("ConcatFromSequence", parts, axis=0, new_axis=1)
    c.check("SequenceAt", [*c.node("SplitToSequence", [x, c.constant(2)], axis=1), c.constant(1)])
    c.check("ConcatFromSequence", c.node("SequenceConstruct", [x, c.x(1, 3)]), axis=0)


def functions(c: Cases) -> None:
    def referring(node: onnx.NodeProto, name: str, reference: str) -> onnx.NodeProto:
        node.attribute.add(name=name, ref_attr_name=reference, type=onnx.AttributeProto.FLOAT)
        return node

    def define(name: str, inputs: list[str], nodes: list[onnx.NodeProto], **options: Any) -> None:
        opsets = [helper.make_opsetid("", c.opset), helper.make_opsetid("local", 1)]
        c.functions.append(helper.make_function("local", name, inputs, ["y"], nodes, opsets, **options))

    leaky = referring(helper.make_node("LeakyRelu", ["x"], ["y"]), "alpha", "slope")
    define("Activate", ["x"], [leaky], attribute_protos=[helper.make_attribute("slope", 0.25)])
    define("Activate", ["x"], [helper.make_node("Tanh", ["x"], ["y"])], overload="smooth")
    inner = referring(helper.make_node("Activate", ["sums"], ["y"], domain="local"), "slope", "leak")
    define(
        "Dense",
        ["x", "w", "b"],
        [helper.make_node("Gemm", ["x", "w", "b"], ["sums"]), inner],
        attributes=["leak"],
    )
    x = c.x(2, 3)
    c.check("local:Activate", [x])
    c.check("local:Activate", [x], slope=0.5)
    c.check("local:Activate", [x], overload="smooth")
    c.check("local:Dense", [x, c.weights(3, 4), c.weights(4)], leak=0.75)
    c.check("local:Dense", [x, c.weights(3, 4)], leak=0.1)
