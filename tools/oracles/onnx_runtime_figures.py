"""Per-tensor figures from ONNX Runtime, to hold those of QuantLens against."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]


def batches_of_one(arrays: Feed) -> list[Feed]:
    count = len(next(iter(arrays.values())))
    return [{name: array[index : index + 1] for name, array in arrays.items()} for index in range(count)]


def feeds_of(inputs: Path) -> list[Feed]:
    return batches_of_one(dict(np.load(inputs)))


class Calibration:
    """What ONNX Runtime's static quantizer reads its data from."""

    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def unsign_weights(graph: onnx.GraphProto) -> None:
    """The same products with uint8 weights, which ONNX Runtime computes exactly without VNNI too."""
    signed = {
        tensor.name: tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.INT8
    }
    shifted = set()
    for node in graph.node:
        if node.op_type == "MatMulInteger" and len(node.input) == 4 and node.input[1] in signed:
            for index in (1, 3):
                shifted.add(node.input[index])
                node.input[index] += "_unsigned"
    for name in shifted:
        values = onnx.numpy_helper.to_array(signed[name]).astype(np.int16) + 128
        graph.initializer.append(
            onnx.numpy_helper.from_array(np.asarray(values, np.uint8), name + "_unsigned")
        )


def open_session(path: Path, tensors: Iterable[str]) -> onnxruntime.InferenceSession:
    """Runs the graph as written, with `tensors` as further outputs."""
    model = onnx.load(path)
    unsign_weights(model.graph)
    declared = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(set(tensors) - declared))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def sqnr_db(
    reference: Path, quantized: Path, pairs: list[tuple[str, str]], feeds: Iterable[Feed]
) -> list[float]:
    """The accumulated SQNR of each pair of real-valued tensors, over all feeds."""
    names = [sorted({pair[side] for pair in pairs}) for side in (0, 1)]
    sessions = [open_session(reference, names[0]), open_session(quantized, names[1])]
    signal, noise = np.zeros(len(pairs)), np.zeros(len(pairs))
    for feed in feeds:
        expected, actual = (
            dict(zip(wanted, session.run(wanted, feed), strict=True))
            for session, wanted in zip(sessions, names, strict=True)
        )
        for index, (left, right) in enumerate(pairs):
            values, rounded = expected[left].astype(np.float64).ravel(), actual[right].ravel()
            kept = np.isfinite(values) | (values != rounded)  # A mask puts the same infinity on both sides.
            signal[index] += np.square(values[kept]).sum()
            noise[index] += np.square(rounded[kept] - values[kept]).sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        return [float(figure) for figure in np.where(noise == 0, np.inf, 10 * np.log10(signal / noise))]
