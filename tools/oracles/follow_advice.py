"""Follow QuantLens's advice for real, and hold the result against what it predicted.

Quantizes a float model with ONNX Runtime, asks quantlens-cli which layers to keep at higher
precision, runs the script that it exports, and measures that model in ONNX Runtime.
Then plants a fault, and passes the very text of the finding's advice to the quantizer.
Exits 1 unless every prediction is within 2 dB.
"""

import argparse
import json
import logging
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from onnxruntime import quantization as q

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "resources/example"
TOLERANCE_DB = 2.0
SAMPLES = 32

Sample = dict[str, NDArray[Any]]


class Calibration:
    def __init__(self, samples: list[Sample]) -> None:
        self.samples: Iterator[Sample] = iter(samples)

    def get_next(self) -> Sample | None:
        return next(self.samples, None)


def plain_options() -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return options


def session_of(model: Path) -> Any:
    return ort.InferenceSession(str(model), plain_options())


def read_samples(model: Path, inputs: Path) -> list[Sample]:
    with np.load(inputs) as arrays:
        columns = {each.name: arrays[each.name][:SAMPLES] for each in session_of(model).get_inputs()}
    count = len(next(iter(columns.values())))
    return [{name: column[i : i + 1] for name, column in columns.items()} for i in range(count)]


def first_outputs(model: Path, samples: list[Sample]) -> NDArray[np.float64]:
    session = session_of(model)
    return np.concatenate([session.run(None, sample)[0] for sample in samples]).astype(np.float64)


def quantizers(source: Path, samples: list[Sample]) -> dict[str, Callable[[Path], None]]:
    def static(**options: Any) -> Callable[[Path], None]:
        return lambda target: q.quantize_static(source, target, Calibration(samples), **options)

    return {
        "per tensor": static(),
        "per channel": static(per_channel=True),
        "symmetric": static(per_channel=True, extra_options={"ActivationSymmetric": True}),
        "QOperator": static(
            quant_format=q.QuantFormat.QOperator,
            activation_type=q.QuantType.QUInt8,
            weight_type=q.QuantType.QUInt8,
        ),
        "dynamic": lambda target: q.quantize_dynamic(source, target, weight_type=q.QuantType.QUInt8),
    }


def options_in(advice: str) -> dict[str, Any]:
    """What a user would copy out of the advice."""
    options: dict[str, Any] = {}
    if "per_channel=True" in advice:
        options["per_channel"] = True
    if found := re.search(r"add (\[.*\]) to nodes_to_exclude", advice):
        options["nodes_to_exclude"] = json.loads(found[1])
    if found := re.search(r"TensorQuantOverrides to (\{.*\})", advice):
        overrides = eval(found[1], {"numpy": np, "QuantType": q.QuantType})
        options["extra_options"] = {"TensorQuantOverrides": overrides}
    return options


def follow_findings(
    cli: Path, folder: Path, samples: list[Sample], sqnr_db: Callable[[Path], float]
) -> Iterator[bool]:
    """On the example, whose float model lies in `folder` as folded.onnx."""
    source, model, report = folder / "folded.onnx", folder / "planted.onnx", folder / "report.json"

    def ending_at(highest: float) -> dict[str, Any]:
        ends = {"rmin": np.float32(0), "rmax": np.float32(highest)}
        overrides = {"/block2/expand/relu/Relu_output_0": [ends]}
        return {"per_channel": True, "extra_options": {"TensorQuantOverrides": overrides}}

    faults = {"channel-imbalance": {}, "clipping": ending_at(0.5), "wide-range": ending_at(500)}
    for kind, options in faults.items():
        q.quantize_static(source, model, Calibration(samples), **options)
        given = ["--inputs", str(EXAMPLE / "inputs.npz"), "--samples", str(SAMPLES), "--json", str(report)]
        subprocess.run([cli, "compare", source, model, *given], check=True, stdout=subprocess.DEVNULL)
        finding = json.loads(report.read_text())["findings"][0]
        before = sqnr_db(model)
        q.quantize_static(source, model, Calibration(samples), **options | options_in(finding["advice"]))
        proved, measured = finding["trial"]["after_db"], sqnr_db(model)
        holds = finding["kind"] == kind and measured >= proved - TOLERANCE_DB
        print(
            f"{'ok' if holds else 'FAIL':5}{finding['kind']:17}"
            f"  from {before:.1f} dB: proved {proved:.1f} dB, measured {measured:.1f} dB"
        )
        yield holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", type=Path, default=ROOT / "build/bin/quantlens-cli")
    parser.add_argument("--model", type=Path, default=EXAMPLE / "float.onnx")
    parser.add_argument("--inputs", type=Path, default=EXAMPLE / "inputs.npz")
    args = parser.parse_args()
    logging.disable(logging.WARNING)

    samples = read_samples(args.model, args.inputs)
    expected = first_outputs(args.model, samples)

    def sqnr_db(model: Path) -> float:
        noise = np.sum((first_outputs(model, samples) - expected) ** 2)
        return float(10 * np.log10(np.sum(expected**2) / noise))

    misses = 0
    with tempfile.TemporaryDirectory() as scratch:
        folded, first, second, advice_file, script = (
            Path(scratch) / name
            for name in ("folded.onnx", "first.onnx", "second.onnx", "advice.json", "again.py")
        )
        q.quant_pre_process(args.model, folded, skip_symbolic_shape=True)
        for name, quantize in quantizers(folded, samples).items():
            quantize(first)
            before = sqnr_db(first)
            for gain in (3, 10):
                compare = [args.cli, "compare", args.model, first, "--inputs", args.inputs]
                options = ["--samples", str(SAMPLES), "--reach", str(before + gain)]
                options += ["--overrides", str(advice_file), "--script", str(script)]
                subprocess.run([*compare, *options], check=True, stdout=subprocess.DEVNULL)
                advice = json.loads(advice_file.read_text())
                subprocess.run([sys.executable, script, second], check=True)
                predicted, measured = advice["predicted_sqnr_db"], sqnr_db(second)
                holds = abs(predicted - measured) <= TOLERANCE_DB
                misses += not holds
                print(
                    f"{'ok' if holds else 'FAIL':5}{name:12}"
                    f"  from {before:.1f} dB, {len(advice['denylisted_nodes'])} layers:"
                    f" predicted {predicted:.1f} dB, measured {measured:.1f} dB"
                )
        if args.model == EXAMPLE / "float.onnx":
            misses += sum(not holds for holds in follow_findings(args.cli, Path(scratch), samples, sqnr_db))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
