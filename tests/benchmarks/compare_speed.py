"""Time the whole of `quantlens-cli compare` beside ONNX Runtime's own debugger.

The work is ResNet-18 at 224x224 with seeded random weights, against its static per-channel QDQ
version. Each contender is a process of its own, pinned to the cores it is given.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from follow_advice import plain_options, quantize, read_samples
from onnx import helper, numpy_helper
from onnxruntime.quantization import qdq_loss_debug as debugger

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = 32


def resnet18() -> Any:
    """With batch norms folded, as exporters write it."""
    random = np.random.default_rng(18)
    nodes: list[Any] = []
    constants: list[Any] = []

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def constant(shape: tuple[int, ...], deviation: float) -> str:
        values = random.normal(0, deviation, shape).astype(np.float32)
        constants.append(numpy_helper.from_array(values, f"constant_{len(constants)}"))
        return str(constants[-1].name)

    def conv(x: str, before: int, after: int, size: int, stride: int) -> str:
        weights = constant((after, before, size, size), (1.4 / (before * size * size)) ** 0.5)
        geometry = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return node("Conv", x, weights, constant((after,), 0.05), **geometry)

    x = node("Relu", conv("image", 3, 64, 7, 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    before = 64
    for after in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = after // before
        y = conv(node("Relu", conv(x, before, after, 3, stride)), after, after, 3, 1)
        x = node("Relu", node("Add", y, x if stride == 1 else conv(x, before, after, 1, stride)))
        before = after
    x = node("Flatten", node("GlobalAveragePool", x))
    x = node("Gemm", x, constant((1000, 512), 0.04), constant((1000,), 0.05), transB=1)
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("image", [1, 3, 224, 224]), (x, [1, 1000]))
    ]
    graph = helper.make_graph(nodes, "resnet18", ends[0], ends[1], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(resnet18(), folder / "float.onnx")
    images = np.random.default_rng(1).standard_normal((SAMPLES, 3, 224, 224), dtype=np.float32)
    np.savez(folder / "inputs.npz", image=images)
    np.savez(folder / "many.npz", image=np.tile(images, (10, 1, 1, 1)))
    samples = read_samples(folder / "float.onnx", folder / "inputs.npz")
    quantize(folder / "float.onnx", folder / "int8.onnx", samples, per_channel=True, advice={})


def run_peer(folder: Path) -> None:
    models = [str(folder / name) for name in ("float.onnx", "int8.onnx")]
    debugger.compute_weight_error(debugger.create_weight_matching(*models))
    samples = read_samples(folder / "float.onnx", folder / "inputs.npz")
    activations = []
    for model in models:
        debugger.modify_model_output_intermediate_tensors(model, str(folder / "augmented.onnx"))
        activations.append(
            debugger.collect_activations(
                str(folder / "augmented.onnx"), samples, session_options=plain_options()
            )
        )
    debugger.compute_activation_error(debugger.create_activation_matching(activations[1], activations[0]))


def measure(label: str, command: list[Any], cores: int) -> float:
    start = time.perf_counter()
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, chosen)
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{label} failed")
    print(
        f"{label:42}{seconds:6.2f} s {usage.ru_utime + usage.ru_stime:6.2f} s of CPU {usage.ru_maxrss / 1024:6.0f} MiB",
        flush=True,
    )
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path)
    parser.add_argument("--folder", type=Path, default=ROOT / "build/bench")
    parser.add_argument("--part", choices=["prepare", "peer"], help="run one step in this process")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    if args.part:
        (prepare if args.part == "prepare" else run_peer)(args.folder)
        return 0

    # A child starts with its parent's peak memory, so this process must stay small.
    itself = [sys.executable, __file__, args.cli, "--folder", args.folder, "--part"]
    if not (args.folder / "int8.onnx").exists():
        subprocess.run([*itself, "prepare"], check=True)

    def compare(inputs: str, threads: int) -> list[Any]:
        files = [args.folder / name for name in ("float.onnx", "int8.onnx")]
        return [
            args.cli,
            "compare",
            *files,
            "--inputs",
            args.folder / inputs,
            "--threads",
            str(threads),
            "--json",
            args.folder / f"{inputs}-{threads}.json",
        ]

    peer = measure("qdq_loss_debug, 32 samples, one core", [*itself, "peer"], 1)
    one = measure("QuantLens, 32 samples, one core", compare("inputs.npz", 1), 1)
    two = measure("QuantLens, 32 samples, two cores", compare("inputs.npz", 2), 2)
    measure("QuantLens, 320 samples, two cores", compare("many.npz", 2), 2)
    reports = [json.loads((args.folder / f"inputs.npz-{threads}.json").read_text()) for threads in (1, 2)]
    figures = [[layer["sqnr_db"] for layer in report["layers"]] for report in reports]
    print(f"{peer / one:.1f} times the peer's speed, and {one / two:.1f} times that on two cores")
    print(f"one and two threads differ by at most {np.abs(np.subtract(*figures)).max():.1e} dB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
