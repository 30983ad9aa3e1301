"""Holds QuantLens's coverage verdicts against the real ONNX Runtime, Aidge, Vela and TensorFlow Lite Micro.

    $(./dev python targets)/python tools/targets/check_targets.py build/bin/quantlens-cli FOLDER...

It checks every .onnx and .tflite file in the folders, and one-node ONNX models of its own that lie on both
sides of the rules. "unknown" agrees with either answer. The exit status is 1 if any verdict differs.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import aidge_core
import aidge_onnx
import flatbuffers
import numpy as np
import onnx
import onnxruntime
from aidge_export_cpp import ExportLibCpp
from tflite_micro.python.tflite_micro import runtime as micro
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as tflite

WHOLE_MODEL = "the model"
Verdicts = dict[str, bool]  # By node: is it supported?


def isolated(work: Callable[[], Any]) -> Any:
    """Runs native code that may abort or chatter in a silent process of its own. None if it fails."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sender.send(work())

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        process.join()


def ask_onnxruntime(path: Path, _scratch: Path) -> Verdicts:
    """It has no fallback and stops at the first miss, so it answers for the whole model."""
    return {WHOLE_MODEL: bool(isolated(lambda: bool(onnxruntime.InferenceSession(path))))}


def ask_aidge(path: Path, accepts: Callable[[Any], bool]) -> Verdicts | None:
    def work() -> Verdicts:
        model = onnx.load(path)
        labels = {}
        for index, node in enumerate(model.graph.node):
            if node.op_type != "Constant":
                labels[f"node{index}"] = node.name or node.output[0]
            node.name = f"node{index}"  # Aidge would rewrite the file's own names.
        graph = aidge_onnx.onnx_import.convert_onnx_to_aidge(model)
        return {
            labels[node.name()]: not isinstance(node.get_operator(), aidge_core.GenericOperatorOp)
            and accepts(node)
            for node in graph.get_nodes()
            if node.name() in labels
        }

    return isolated(work)


def ask_aidge_import(path: Path, _scratch: Path) -> Verdicts | None:
    return ask_aidge(path, lambda _node: True)


def ask_aidge_export(path: Path, _scratch: Path) -> Verdicts | None:
    """Asks the export's registry for each node, as export() does before it stops at the first miss."""

    def has_kernel(node: Any) -> bool:
        try:
            node.get_operator().set_backend(ExportLibCpp._name)
        except (RuntimeError, ValueError):
            return False
        return node.type() in ExportLibCpp._export_node_registry

    return ask_aidge(path, has_kernel)


def read_tflite(path: Path) -> Any:
    return tflite.ModelT.InitFromPackedBuf(bytearray(path.read_bytes()), 0)


def label_of(graph: Any, operator: Any) -> str:
    return graph.tensors[operator.outputs[0]].name.decode()


def ask_vela(path: Path, scratch: Path) -> Verdicts | None:
    command = [sys.executable, "-m", "ethosu.vela", str(path), "--accelerator-config", "ethos-u55-128"]
    if subprocess.run([*command, "--output-dir", scratch], capture_output=True, check=False).returncode:
        return None
    compiled = read_tflite(scratch / f"{path.stem}_vela.tflite")
    on_cpu = {
        label_of(compiled.subgraphs[0], operator)
        for operator in compiled.subgraphs[0].operators
        if compiled.operatorCodes[operator.opcodeIndex].customCode != b"ethos-u"
    }
    graph = read_tflite(path).subgraphs[0]
    return {
        label_of(graph, operator): label_of(graph, operator) not in on_cpu for operator in graph.operators
    }


def ask_micro(path: Path, _scratch: Path) -> Verdicts:
    """It stops at the first miss too, so each operator runs as a model of its own."""
    model = read_tflite(path)
    graph = model.subgraphs[0]

    def runs_alone(operator: Any) -> bool:
        buffers = {i: model.buffers[graph.tensors[i].buffer].data for i in operator.inputs if i >= 0}
        graph.inputs = [i for i, data in buffers.items() if data is None or not len(data)]
        graph.outputs, graph.operators, model.signatureDefs = operator.outputs, [operator], None
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        interpreter = micro.Interpreter.from_bytes(bytes(builder.Output()), arena_size=64 << 20)
        for index in range(len(graph.inputs)):
            details = interpreter.get_input_details(index)
            interpreter.set_input(np.ones(details["shape"], details["dtype"]), index)
        interpreter.invoke()
        return True

    return {label_of(graph, op): bool(isolated(lambda op=op: runs_alone(op))) for op in graph.operators}  # type: ignore[misc]


ORACLES: dict[str, tuple[str, Callable[[Path, Path], Verdicts | None]]] = {
    "ort-cpu": (".onnx", ask_onnxruntime),
    "aidge-import": (".onnx", ask_aidge_import),
    "aidge-export-cpp": (".onnx", ask_aidge_export),
    "ethos-u": (".tflite", ask_vela),
    "tflite-micro": (".tflite", ask_micro),
}


def write_probes(folder: Path) -> None:
    def probe(op: str, dtype: str, shape: list[int], constants: list[Any], **attributes: Any) -> None:
        names = [f"c{index}" for index in range(len(constants))]
        element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        graph = onnx.helper.make_graph(
            [onnx.helper.make_node(op, ["x", *names], ["y"], "probe", **attributes)],
            "probe",
            [onnx.helper.make_tensor_value_info("x", element, shape)],
            [onnx.helper.make_empty_tensor_value_info("y")],
            [
                onnx.numpy_helper.from_array(np.asarray(c), name)
                for c, name in zip(constants, names, strict=True)
            ],
        )
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
        onnx.save(
            onnx.shape_inference.infer_shapes(model), folder / f"{op}-{dtype}-{len([*folder.iterdir()])}.onnx"
        )

    image = [1, 4, 6, 6]
    for dtype in ("float32", "float64", "float16"):
        for op in ("Erf", "Tan", "Softplus", "Elu", "GlobalAveragePool", "LeakyRelu"):
            probe(op, dtype, image, [])
        probe("Conv", dtype, image, [np.ones((4, 4, 3, 3), dtype)])
    for dtype in ("int8", "int16", "uint16", "int32"):
        for op in ("Add", "Max"):
            probe(op, dtype, image, [np.ones(1, dtype)])
    for groups in (2, 4):
        probe("Conv", "float32", image, [np.ones((4, 4 // groups, 3, 3), "f")], group=groups)
    probe("Conv", "float32", [1, 4, 6], [np.ones((4, 4, 3), "f")], pads=[1, 1])
    probe("ConvTranspose", "float32", image, [np.ones((4, 4, 3, 3), "f")], strides=[2, 2])
    probe(
        "ConvTranspose", "float32", image, [np.ones((4, 4, 3, 3), "f")], strides=[2, 2], output_padding=[1, 1]
    )
    for op in ("MaxPool", "AveragePool"):
        probe(op, "float32", image, [], kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        probe(op, "float32", [1, 4, 6], [], kernel_shape=[3], pads=[1, 1])
    probe("DepthToSpace", "float32", image, [], blocksize=2)
    probe("DepthToSpace", "float32", image, [], blocksize=2, mode="DCR")
    probe("Hardmax", "float32", image, [])
    probe("Hardmax", "float32", image, [], axis=1)
    for attributes in ({}, {"transB": 1}, {"transA": 1}, {"alpha": 2.0}):
        probe("Gemm", "float32", [4, 4], [np.ones((4, 4), "f"), np.ones(4, "f")], **attributes)
    for scales in (np.ones(4, "f"), np.arange(1, 5, dtype="f")):
        probe("QuantizeLinear", "float32", image, [scales, np.zeros(4, "b")], axis=1)
    for axis in (0, 1):
        probe("DequantizeLinear", "int8", image, [np.float32(1), np.int8(0)], axis=axis)


def ask_quantlens(cli: Path, path: Path, target: str, scratch: Path) -> dict[str, str]:
    """The worst verdict of each node that is not simply supported, and of the whole model."""
    report = scratch / "coverage.json"
    subprocess.run(
        [cli, "coverage", path, "--target", target, "--json", report], check=True, stdout=subprocess.DEVNULL
    )
    coverage = json.loads(report.read_text())["coverage"]
    return {WHOLE_MODEL: coverage["verdict"]} | {
        b["node"]: b["verdict"] for b in reversed(coverage["blockers"])
    }


def check(cli: Path, target: str, paths: list[Path], scratch: Path) -> bool:
    suffix, ask = ORACLES[target]
    tally: Counter[str] = Counter()
    for path in (path for path in paths if path.suffix == suffix):
        theirs = ask(path, scratch)
        if theirs is None:
            print(f"{target}: {path.name}: the tool itself failed on this model")
            tally["models without an answer"] += 1
            continue
        ours = ask_quantlens(cli, path, target, scratch)
        tally["models"] += 1
        for node, supported in theirs.items():
            verdict, expected = ours.get(node, "supported"), "supported" if supported else "unsupported"
            agrees = verdict in (expected, "unknown")
            tally[verdict if agrees else "differ"] += 1
            if not agrees:
                print(f"{target}: {path.name}: {node[-80:]} is {expected}, but QuantLens says {verdict}")
    print(f"{target}: " + ", ".join(f"{count} {what}" for what, count in sorted(tally.items())), flush=True)
    return tally["models"] > 0 and not tally["differ"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cli", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--target", action="append", choices=ORACLES, help="check only this one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as probes:
        write_probes(Path(probes))
        paths = [path for folder in [*arguments.folders, Path(probes)] for path in sorted(folder.iterdir())]
        results = [
            check(arguments.cli, target, paths, Path(scratch)) for target in arguments.target or ORACLES
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
