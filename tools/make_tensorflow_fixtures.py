"""Writes tests/fixtures/tensorflow: small graphs, each with the results that TensorFlow gives.

Run: "$(./dev python tensorflow)/python" tools/make_tensorflow_fixtures.py
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).resolve().parent.parent / "tests/fixtures/tensorflow"
v1 = tf.compat.v1
raw = tf.raw_ops
random = np.random.default_rng(3)
Results = dict[str, Any]


def floats(*shape: int) -> Any:
    return random.normal(size=shape).astype(np.float32)


def layers(x: Any) -> Results:
    nn = tf.nn
    moments = [floats(4), floats(4), floats(4), np.abs(floats(4))]
    explicit = [[0, 0], [1, 0], [2, 1], [0, 0]]
    volume = tf.reshape(x, [1, 2, 6, 5, 4])
    matrix = tf.reshape(x, [12, 20])
    results = {
        "conv_same": nn.conv2d(x, floats(3, 2, 4, 3), 2, "SAME"),
        "conv_valid_dilated": nn.conv2d(x, floats(2, 2, 4, 3), 1, "VALID", dilations=2),
        "conv_explicit": nn.conv2d(x, floats(3, 3, 4, 2), [2, 1], explicit),
        "conv_grouped": nn.conv2d(x, floats(1, 1, 2, 4), 2, "SAME"),
        "conv_atrous": nn.atrous_conv2d(x, floats(3, 3, 4, 2), 2, "SAME"),
        "conv_3d": nn.conv3d(volume, floats(2, 2, 2, 4, 2), [1, 1, 2, 2, 1], "SAME"),
        "depthwise": nn.depthwise_conv2d(x, floats(3, 3, 4, 2), [1, 2, 2, 1], "SAME"),
        "transposed_same": nn.conv2d_transpose(x, floats(3, 3, 1, 4), [2, 11, 10, 1], 2, "SAME"),
        "transposed_valid": nn.conv2d_transpose(x, floats(3, 3, 1, 4), [2, 14, 11, 1], 2, "VALID"),
        "matmul": tf.matmul(matrix, floats(3, 12), transpose_a=True, transpose_b=True),
        "batch_matmul": tf.matmul(x, floats(6, 2, 4), adjoint_b=True),
        "bias": nn.bias_add(x, floats(4)),
        "bias_channels_first": nn.bias_add(x, floats(6), "NCHW"),
        "batch_norm": v1.nn.fused_batch_norm(x, *moments, is_training=False)[0],
        "batch_norm_training": v1.nn.fused_batch_norm(x, *moments[:2])[0],
        "lrn": nn.lrn(x, 1, 1.5, 0.3, 0.75),
        "max_pool": nn.max_pool2d(x, 3, 2, "SAME"),
        "average_pool": nn.avg_pool2d(x, 3, 2, "SAME"),
        "pool_3d": nn.max_pool3d(volume, 2, 2, "VALID") + nn.avg_pool3d(volume, 2, 2, "VALID"),
        "mean": tf.reduce_mean(x, [1, 2], keepdims=True),
        "sum": tf.reduce_sum(x, -1),
        "extremes": tf.reduce_max(x, 1) - tf.reduce_min(x) + tf.reduce_prod(x, 1),
        "argmax": tf.argmax(x, -1),
        "argmin": tf.argmin(x, 1, tf.int32),
        "softmax": nn.softmax(x[0]),
        "log_softmax": nn.log_softmax(x[0]),
    }
    for name, resize in (("bilinear", raw.ResizeBilinear), ("nearest", raw.ResizeNearestNeighbor)):
        for mode in ("plain", "align_corners", "half_pixel_centers"):
            flags = {} if mode == "plain" else {mode: True}
            results[f"{name}_{mode}"] = resize(images=x[:1, :, :, :1], size=[4, 9], **flags)
    return results


def elementwise(x: Any) -> Results:
    row, other = x[0, 0], x[1, 1, :1]
    positive = tf.abs(row) + 0.5
    whole = tf.cast(row * 9, tf.int32)
    results = {
        "add_n": tf.add_n([row, positive, row]),
        "clip": raw.ClipByValue(t=row, clip_value_min=-0.5, clip_value_max=0.25),
        "leaky": tf.nn.leaky_relu(row, 0.1),
        "select": raw.Select(condition=row[:, 0] > 0, x=row, y=positive),
        "select_v2": tf.where(other > 0, row, 7.0),
        "floor_div": whole // 4,
        "floor_mod": whole % -4,
        "integer_div": raw.Div(x=whole, y=4),
        "pow": tf.pow(positive, other),
        "half": tf.cast(tf.cast(row, tf.float16) * np.float16(0.3), tf.float32),
        "tie": tf.round(tf.cast(whole, tf.float32) / 2),
    }
    for name in [
        "Abs",
        "Ceil",
        "Cos",
        "Erf",
        "Erfc",
        "Exp",
        "Floor",
        "Neg",
        "Rint",
        "Sigmoid",
        "Sin",
        "Tanh",
    ]:
        results[name.lower()] = getattr(raw, name)(x=row * 3)
    for name in ["Log", "Reciprocal", "Rsqrt", "Sqrt", "Square"]:
        results[name.lower()] = getattr(raw, name)(x=positive)
    for name in ["Elu", "Relu", "Relu6", "Selu", "Softplus", "Softsign"]:
        results[name.lower()] = getattr(raw, name)(features=row * 5)
    for name in ["Add", "Maximum", "Minimum", "RealDiv", "SquaredDifference", "Sub"]:
        results[name.lower()] = getattr(raw, name)(x=row, y=other)
    for name in ["Equal", "Greater", "GreaterEqual", "Less", "LessEqual", "NotEqual"]:
        results[name.lower()] = getattr(raw, name)(x=whole, y=whole[0])
    return results


def movement(x: Any) -> Results:
    image = x[:1, :4, :4]
    plane = x[0, :3, :, 0]
    pairs = [[1, 0], [2, 1]]
    return {
        "slice_masks": x[1, ::-2, tf.newaxis, ..., -3:],
        "slice_shrink": x[..., -1, 1:4:2],
        "slice": tf.slice(x, [1, 2, 0, 1], [1, -1, 2, 2]),
        "reshape": tf.reshape(image, tf.stack([tf.shape(image)[0], -1])),
        "squeeze": tf.expand_dims(tf.squeeze(image, [0]), -1),
        "transpose": tf.transpose(image, [0, 3, 1, 2]),
        "pad": tf.pad(plane, pairs),
        "pad_value": tf.pad(plane, pairs, constant_values=2.5),
        "reflect": tf.pad(plane, pairs, "REFLECT"),
        "symmetric": tf.pad(plane, pairs, "SYMMETRIC"),
        "concat": tf.concat([plane, plane * 2], -1),
        "old_concat": raw.Concat(concat_dim=0, values=[plane, plane * 2]),
        "pack": tf.stack(tf.unstack(plane, axis=1)[::-2], 1),
        "split": tf.split(image, 2, 3)[1],
        "split_lengths": tf.split(plane, [1, -1, 1], 1)[1],
        "tile": tf.tile(plane, [2, 1]),
        "broadcast": tf.broadcast_to(plane, [2, 3, 5]),
        "gather": tf.gather(plane, [[4, 0], [1, 1]], axis=1),
        "space_to_depth": tf.nn.space_to_depth(image, 2),
        "depth_to_space": tf.nn.depth_to_space(image, 2),
        "space_to_batch": tf.space_to_batch(x[..., :1], [2, 3], [[1, 1], [0, 1]]),
        "batch_to_space": tf.batch_to_space(x[..., :1], [1, 2], [[1, 0], [2, 1]]),
        "fill": tf.fill([raw.Rank(input=x), raw.Size(input=plane)], 1.5),
        "range": tf.range(tf.shape(x)[0], 11, 3),
        "like": raw.ZerosLike(x=plane) + raw.OnesLike(x=plane),
        "repeated": tf.constant(2.0, shape=[3, 5]) + plane,
        "branch": v1.cond(
            v1.placeholder_with_default(False, [], "training"), lambda: -plane, lambda: plane + 1
        ),
    }


def pocketflow(x: Any, bits: Any, axis: int | None = None) -> Any:
    highest = tf.stop_gradient(tf.reduce_max(x, axis))
    beta = tf.stop_gradient(tf.reduce_min(x, axis))
    alpha = highest - beta + 1e-10
    k = tf.cast(2**bits - 1, tf.float32)
    return alpha * (tf.round((x - beta) / alpha * k) / k) + beta


def quantizers(x: Any) -> Results:
    fake = tf.quantization
    # Each half step of the first range, and the floats on either side of it.
    ties = (np.arange(-70, 200, dtype=np.float32) + 0.5) * np.float32(4.1 / 255)
    near_ties = np.stack([np.nextafter(ties, -9), ties, np.nextafter(ties, 9)]).astype(np.float32)
    lowest, highest = np.array([[-1, 0.2, -3, 0], [1.5, 2, -0.5, 0]], np.float32)
    bits = tf.constant([3, 32], tf.int64)
    return {
        "ties": fake.fake_quant_with_min_max_vars(near_ties, -1.1, 3.0),
        "vars": fake.fake_quant_with_min_max_vars(x, -0.73, 1.9, 5, narrow_range=True),
        "empty_range": fake.fake_quant_with_min_max_vars(x[0, 0], 0.0, 0.0),
        "args": fake.fake_quant_with_min_max_args(x, -1.3, 0.9),
        "per_channel": fake.fake_quant_with_min_max_vars_per_channel(x, lowest, highest, 4),
        "pocketflow": pocketflow(x, bits[0]),
        "pocketflow_32": pocketflow(x, bits[1]),
        "pocketflow_buckets": pocketflow(tf.reshape(x, [-1, 4]), bits[0], 0),
    }


def bit_list(x: Any) -> Results:
    bits = v1.placeholder(tf.int64, [2], "a_bit_list")
    return {"y": pocketflow(pocketflow(x, bits[0]) * 2, bits[1])}


def write_frozen(name: str, build: Callable[[Any], Results]) -> None:
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 6, 5, 4], "x")
        results = {f"out/{key}": tf.identity(value, f"out/{key}") for key, value in build(x).items()}
        inputs = floats(2, 6, 5, 4)
        feeds = {x: inputs} | ({"a_bit_list:0": [4, 4]} if build is bit_list else {})
        unoptimized = v1.ConfigProto()
        unoptimized.graph_options.rewrite_options.disable_meta_optimizer = True
        expected = v1.Session(config=unoptimized).run(results, feeds)
    (FOLDER / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
    np.savez_compressed(FOLDER / f"{name}.npz", x=inputs, **expected)


def write_unfrozen() -> None:
    """An evaluation graph of TensorFlow 1. One range was trained, and one still has its initial value."""
    folder = FOLDER / "unfrozen"
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4], "x")

        def variable(name: str, value: Any) -> Any:
            return v1.Variable(value, name=name, use_resource=False)

        parts = v1.get_variable(
            "net/fc/weights",
            shape=[4, 3],
            initializer=lambda shape, **_: floats(*shape),
            partitioner=v1.fixed_size_partitioner(2),
        )
        weights = tf.quantization.fake_quant_with_min_max_vars(
            tf.convert_to_tensor(parts),
            lowest := variable("net/fc/weights_quant/min", -6.0),
            highest := variable("net/fc/weights_quant/max", 6.0),
        )
        y = tf.quantization.fake_quant_with_min_max_vars(
            tf.nn.relu(x @ weights + variable("net/fc/biases", floats(3))),
            variable("net/fc/act_quant/min", 0.0),
            variable("net/fc/act_quant/max", 6.0),
            name="y",
        )
        v1.train.get_or_create_global_step()
        saver = v1.train.Saver(save_relative_paths=True)
        session.run(v1.global_variables_initializer())
        lowest.load(-2.5)
        highest.load(2.25)
        saver.save(session, str(folder / "model.ckpt"))
        v1.train.write_graph(session.graph_def, str(folder), "graph.pbtxt")
        inputs = floats(2, 4)
        np.savez_compressed(folder / "expected.npz", x=inputs, y=session.run(y, {x: inputs}))


def write_saved_model() -> None:
    """A SavedModel of TensorFlow 2, whose arithmetic lies in nested functions."""
    module = tf.Module()
    module.kernel = tf.Variable(floats(1, 1, 4, 2), name="conv/kernel")
    module.moments = [tf.Variable(np.abs(floats(2)), name=f"norm/{name}") for name in ("a", "b", "c", "d")]
    convolve = tf.function(lambda x: tf.split(tf.nn.conv2d(x, module.kernel, 1, "SAME"), 2, 1)[1])

    def serve(x: Any) -> Any:
        return v1.nn.fused_batch_norm(convolve(x), *module.moments, is_training=False)[0]

    signature = tf.function(serve).get_concrete_function(tf.TensorSpec([None, 2, 2, 4], name="x"))
    folder = FOLDER / "saved_model"
    tf.saved_model.save(module, str(folder), signature)
    (folder / "fingerprint.pb").unlink()
    inputs = floats(1, 2, 2, 4)
    np.savez_compressed(folder / "expected.npz", x=inputs, y=serve(inputs))


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    write_saved_model()
    v1.disable_control_flow_v2()
    for build in (layers, elementwise, movement, quantizers, bit_list):
        write_frozen(build.__name__, build)
    write_unfrozen()


if __name__ == "__main__":
    main()
