"""Holds the peak memory of `compare` against the size of a pair with over 2 GB of external weights.

The network is a chain of 4096 x 4096 matrix products, against a static per-channel QDQ twin.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx.external_data_helper import set_external_data
from support.networks import Builder
from support.timing import FOLDER, compare_command, measure

WIDTH = 4096
LAYERS = 34
ROWS = 8
ALLOWED_RATIO = 1.3
PAIR = FOLDER / "large"


def external(net: Builder, values: Any, file: BinaryIO) -> str:
    name = net.constant(values)
    tensor = net.constants[-1]
    set_external_data(tensor, Path(file.name).name, file.tell(), values.nbytes)
    file.write(tensor.raw_data)
    tensor.ClearField("raw_data")
    return name


def rounded(net: Builder, name: str, values: Any) -> str:
    scale = [
        net.constant(np.array(np.abs(values).max() / 127, np.float32)),
        net.constant(np.array(0, np.int8)),
    ]
    return net.node("DequantizeLinear", net.node("QuantizeLinear", name, *scale), *scale)


def prepare() -> None:
    PAIR.mkdir(parents=True, exist_ok=True)
    plain, twin = Builder(), Builder()
    values = plain.random.standard_normal((4, ROWS, WIDTH), dtype=np.float32)
    np.savez(PAIR / "inputs.npz", x=values)
    x, y = "x", rounded(twin, "x", values)
    with open(PAIR / "float.data", "wb") as float_data, open(PAIR / "int8.data", "wb") as int8_data:
        for _ in range(LAYERS):
            weights = plain.random.standard_normal((WIDTH, WIDTH), dtype=np.float32) / np.float32(WIDTH**0.5)
            scales = np.abs(weights).max(axis=0) / np.float32(127)
            codes = external(twin, np.rint(weights / scales).astype(np.int8), int8_data)
            values = values @ weights
            x = plain.node("MatMul", x, external(plain, weights, float_data))
            y = twin.node("MatMul", y, twin.node("DequantizeLinear", codes, twin.constant(scales), axis=1))
            y = rounded(twin, y, values)
    shape = [1, ROWS, WIDTH]
    onnx.save(plain.model("x", shape, x, shape), PAIR / "float.onnx")
    onnx.save(twin.model("x", shape, y, shape), PAIR / "int8.onnx")


def main() -> int:
    if sys.argv[1] == "--prepare":
        prepare()
        return 0
    if not (PAIR / "int8.onnx").exists():
        subprocess.run([sys.executable, __file__, "--prepare"], check=True)
    size = sum(file.stat().st_size for pattern in ("*.onnx", "*.data") for file in PAIR.glob(pattern))
    cost = measure(
        f"{size / 2**20:.0f} MiB of files", compare_command(Path(sys.argv[1]), PAIR, "onnx"), repeats=1
    )
    print(f"  {cost.peak_bytes / size:.2f} times the files' size")
    return 0 if cost.peak_bytes <= ALLOWED_RATIO * size else 1


if __name__ == "__main__":
    sys.exit(main())
