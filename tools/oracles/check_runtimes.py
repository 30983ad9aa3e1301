"""Runs quantlens-cli with --on in the real ONNX Runtime and LiteRT, which this Python must have.

Sound pairs must give no device-differs, and an operator that the runtime fuses wrongly must be found.
On x86 without VNNI some sound pairs do depart, since products saturate. ONNX Runtime itself tells which.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

Json = dict[str, Any]

RUNTIME_OF_SUFFIX = {".onnx": "onnxruntime", ".tflite": "litert"}
SAMPLES = "16"


def compare(program: Path, reference: Path, quantized: Path, inputs: Path, *options: str) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        device = ["--on", RUNTIME_OF_SUFFIX[quantized.suffix], "--python", sys.executable, *options]
        command = ["compare", str(reference), str(quantized), "--inputs", str(inputs), "--json", str(path)]
        subprocess.run([str(program), *command, *device], check=True, stdout=subprocess.DEVNULL)
        report: Json = json.loads(path.read_text())
    return report


def departures(report: Json) -> list[Json]:
    return [finding for finding in report["findings"] if finding["kind"] == "device-differs"]


def faults_of_sound(report: Json, timed: bool = True, saturates: bool = False) -> Iterator[str]:
    device = report["device"]
    if "failure" in device:
        yield device["failure"]
        return
    for finding in departures(report):
        if not saturates or "another layout" in finding["evidence"]:
            yield f"{finding['title']} {finding['evidence']}"
    if 2 * device["tensors"] < len(report["layers"]):
        yield f"only {device['tensors']} of {len(report['layers'])} layers were compared: {device['notes']}"
    if not device["milliseconds"]["quantized"] or (timed and not device["milliseconds"]["reference"]):
        yield f"a model was not timed: {device['notes']}"


def sqnr_in_onnx_runtime(reference: Path, quantized: Path, inputs: Path) -> float:
    """Of the first output, with nothing of QuantLens in between."""
    results = []
    for model in (reference, quantized):
        session = onnxruntime.InferenceSession(model)
        name = session.get_inputs()[0].name
        results.append(np.array([session.run(None, {name: row[None]})[0] for row in np.load(inputs)[name]]))
    return float(10 * np.log10(np.sum(results[0] ** 2) / np.sum((results[1] - results[0]) ** 2)))


def saturates_here(reference: Path, quantized: Path, inputs: Path) -> bool:
    """Whether the option that avoids saturating products changes the results on this processor."""
    if reference.suffix != ".onnx" or quantized.suffix != ".onnx":
        return False
    with np.load(inputs) as arrays:
        columns = [arrays[each.name] for each in onnxruntime.InferenceSession(reference).get_inputs()]
    results = []
    for precise in ("0", "1"):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.x64quantprecision", precise)
        session = onnxruntime.InferenceSession(quantized, options)
        named = list(zip((each.name for each in session.get_inputs()), columns, strict=True))
        feeds = [{name: column[i : i + 1] for name, column in named} for i in range(len(columns[0]))]
        results.append([session.run(None, feed)[0] for feed in feeds[: int(SAMPLES)]])
    return not np.allclose(results[0], results[1], rtol=1e-4, atol=1e-6)


def faults_of_fused_pool(program: Path, folder: Path) -> Iterator[str]:
    files = (folder / "float.onnx", folder / "qdq.onnx", folder / "x.npz")
    report = compare(program, *files)
    pools = [layer["reference"] for layer in report["layers"] if layer["op"] == "AveragePool"]
    found = [(finding["severity"], finding["reference"]) for finding in departures(report)]
    if len(pools) != 1 or found != [("error", pools[0])]:
        yield f"an error at {pools} is expected, but there is {found}"
        return
    ours, theirs = report["device"]["outputs"][0]["sqnr_db"], sqnr_in_onnx_runtime(*files)
    if abs(ours - theirs) > 0.05:
        yield f"the device has {ours:.2f} dB, but ONNX Runtime by itself {theirs:.2f} dB"
    yield from faults_of_sound(compare(program, *files, "--optimization", "none"))
    control = (folder / "control_float.onnx", folder / "control_qdq.onnx", folder / "x.npz")
    yield from faults_of_sound(compare(program, *control))


def checks(program: Path, data: Path) -> Iterator[tuple[str, Iterator[str]]]:
    for path in sorted((data / "corpus" / "cases").glob("*.json")):
        case = json.loads(path.read_text())
        if not case.get("healthy") or Path(case["quantized"]).suffix not in RUNTIME_OF_SUFFIX:
            continue
        reference, quantized, inputs = (
            data / "corpus" / case[key] for key in ("reference", "quantized", "inputs")
        )
        settings = [[]] if quantized.suffix == ".onnx" else [[], ["--delegate", "none"]]
        for options in settings:
            report = compare(program, reference, quantized, inputs, "--samples", SAMPLES, *options)
            saturates = bool(departures(report)) and saturates_here(reference, quantized, inputs)
            yield (
                " ".join([path.stem, *options, *["(saturates on this processor)"] * saturates]),
                faults_of_sound(report, reference.suffix == quantized.suffix, saturates),
            )
    yield "fused AveragePool", faults_of_fused_pool(program, data / "field" / "cause-average-pool-edge")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="quantlens-cli")
    parser.add_argument("data", type=Path, help="the folder that holds corpus/ and field/")
    arguments = parser.parse_args()
    failed = 0
    for name, found in checks(arguments.program, arguments.data):
        faults = list(found)
        print(f"{'FAIL' if faults else 'ok':5}{name}", *faults, sep="\n       ", flush=True)
        failed += bool(faults)
    print(f"runtimes: {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
