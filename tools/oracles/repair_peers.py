"""Lays QuantLens's repairs of the hard pairs beside NNCF's quantizations, as a Markdown table.

Every figure is the output's SQNR in ONNX Runtime on test.npz. NNCF is calibrated on inputs.npz, as
QuantLens is, and then on the test samples themselves.
"""

import argparse
import logging
import subprocess
import tempfile
from pathlib import Path

import nncf
import onnx
from onnx_runtime_figures import feeds_of, sqnr_db

TRANSFORMERS = {"deit", "minilm", "distilbert"}
CALIBRATION_SAMPLES = 32


def figure_of(folder: Path, model: Path) -> str:
    feeds = feeds_of(folder / "test.npz")
    return f"{sqnr_db(folder / 'reference.onnx', model, [('output', 'output')], feeds)[0]:.1f}"


def with_nncf(folder: Path, samples: str, output: Path) -> Path:
    feeds = feeds_of(folder / samples)[:CALIBRATION_SAMPLES]
    model = nncf.quantize(
        onnx.load(folder / "reference.onnx"),
        nncf.Dataset(feeds),
        subset_size=len(feeds),
        preset=nncf.QuantizationPreset.MIXED,
        model_type=nncf.ModelType.TRANSFORMER if folder.name in TRANSFORMERS else None,
    )
    onnx.save(model, output)
    return output


def repaired(program: Path, folder: Path, models: list[str], output: Path) -> Path:
    command = [program, "repair", *(folder / name for name in models), "--inputs", folder / "inputs.npz"]
    subprocess.run([*map(str, command), "--output", str(output)], check=True, stdout=subprocess.DEVNULL)
    return output


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev zoo peers", description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("pairs", type=Path)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = ["| Pair | Damaged | NNCF | NNCF, on the test samples | Repaired | From float |", "|---" * 6 + "|"]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "model.onnx"
        for folder in sorted(path.parent for path in args.pairs.glob("*/reference.onnx")):
            figures = [figure_of(folder, folder / "quantized.onnx")]
            figures += [
                figure_of(folder, with_nncf(folder, each, output)) for each in ("inputs.npz", "test.npz")
            ]
            for models in (["reference.onnx", "quantized.onnx"], ["reference.onnx"]):
                figures.append(figure_of(folder, repaired(args.program, folder, models, output)))
            rows.append(f"| {' | '.join([folder.name, *figures])} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
