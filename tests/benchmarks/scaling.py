"""Times `compare` on generated pairs of two sizes, and weighs one with a huge layer.

After the program, any of `layers`, `outputs`, `inputs`, `nodes` and `dominant` choose parts.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support.timing import FOLDER, compare_command, measure

WIDTH = 32
MOST_GROWTH = 15
MOST_TIMES_THE_FILES = 2.5
MOST_BYTES_FOR_MANY_NODES = 512 << 20
MOST_SECONDS_TO_SCREEN = 2


class Network:
    def __init__(self, quantized: bool, width: int) -> None:
        self.quantized, self.width = quantized, width
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.random = np.random.default_rng(0)

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, op: str, inputs: list[str], name: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def rounded(self, op: str, inputs: list[str], name: str) -> str:
        if not self.quantized:
            return self.node(op, inputs, name)
        grid = [self.constant(np.float32(0.03)), self.constant(np.int8(0))]
        codes = self.node("QuantizeLinear", [self.node(op, inputs, name + "_real"), *grid], name + "_q")
        return self.node("DequantizeLinear", [codes, *grid], name)

    def dense(self, x: str, name: str) -> str:
        weights = self.random.standard_normal((self.width, self.width), np.float32) / np.float32(
            self.width**0.5
        )
        if not self.quantized:
            return self.rounded("MatMul", [x, self.constant(weights)], name)
        scale = np.abs(weights).max() / np.float32(127)
        operands = [self.constant(np.round(weights / scale).astype(np.int8)), self.constant(scale)]
        return self.rounded("MatMul", [x, self.node("DequantizeLinear", operands, name + "_w")], name)

    def branches(self, count: int) -> list[str]:
        factors = self.random.uniform(0.5, 1, count).astype(np.float32)
        return [self.rounded("Mul", ["x", self.constant(k)], f"branch{i}") for i, k in enumerate(factors)]

    def save(self, outputs: list[str], path: Path) -> None:
        given = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, self.width])]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "scaling", given, results, self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def chain(network: Network, count: int) -> list[str]:
    value = "x"
    for index in range(count):
        value = network.node("Sin", [network.dense(value, f"dense{index}")], f"bent{index}")
    return [value]


def long_chain(network: Network, count: int) -> list[str]:
    """The quantized model has `count` nodes."""
    value = "x"
    for index in range(count // 4):
        factor = network.constant(np.float32(network.random.uniform(1.2, 1.4)))
        value = network.node("Tanh", [network.rounded("Mul", [value, factor], f"mul{index}")], f"bent{index}")
    return [value]


def joined(network: Network, count: int) -> list[str]:
    return [network.node("Concat", network.branches(count), "joined", axis=1)]


PARTS: dict[str, tuple[Callable[[Network, int], list[str]], int]] = {
    "layers": (chain, 100),
    "outputs": (Network.branches, 1000),
    "inputs": (joined, 2500),
    "nodes": (long_chain, 100_000),
    "dominant": (chain, 1),
}


def prepare(part: str, count: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    width = 4096 if part == "dominant" else WIDTH
    np.savez(folder / "inputs.npz", x=np.random.default_rng(1).standard_normal((8, width), np.float32))
    for name in ("float", "int8"):
        network = Network(name == "int8", width)
        network.save(PARTS[part][0](network, count), folder / f"{name}.onnx")


def is_soon_on_screen(cli: Path, folder: Path) -> bool:
    window = [cli.with_name("quantlens"), "--page", "graphs", "--screenshot", folder / "window.png"]
    small, large = (
        measure(f"  the window on {model.name}", [*window, model]).seconds
        for model in (FOLDER.parents[1] / "resources/example/float.onnx", folder / "int8.onnx")
    )
    print(f"  {large - small:.1f} s more for the large graph")
    return large - small <= MOST_SECONDS_TO_SCREEN


def holds(cli: Path, part: str) -> bool:
    costs = []
    size = PARTS[part][1]
    for count in [size] if part in ("nodes", "dominant") else [size, 10 * size]:
        folder = FOLDER / f"{part}-{count}"
        if not (folder / "int8.onnx").exists():
            subprocess.run([sys.executable, __file__, "--prepare", part, str(count), folder], check=True)
        command = compare_command(cli, folder, "onnx") + ["--sensitivity"] * (part == "layers")
        costs.append(measure(f"{part}: {count}", command, repeats=1))
    if part == "nodes":
        return is_soon_on_screen(cli, folder) and costs[0].peak_bytes <= MOST_BYTES_FOR_MANY_NODES
    if part == "dominant":
        times = costs[0].peak_bytes / sum(file.stat().st_size for file in folder.glob("*.onnx"))
        print(f"  {times:.1f} times its files in memory")
        return times <= MOST_TIMES_THE_FILES
    growth = costs[1].cpu_seconds / costs[0].cpu_seconds
    print(f"  {growth:.1f} times as long")
    return growth <= MOST_GROWTH


def main() -> int:
    if sys.argv[1] == "--prepare":
        prepare(sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
        return 0
    held = [holds(Path(sys.argv[1]), part) for part in sys.argv[2:] or PARTS]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
