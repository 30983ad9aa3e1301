"""Compares real models with QuantLens, and holds each layer's figure against ONNX Runtime's."""

import argparse
import json
import logging
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx_runtime_figures import Feed, feeds_of, sqnr_db
from zoo_models import MODELS, Pair

TOLERANCE_DB = 1.0
# A last bit of a float sum can move a value to the next code, and such flips grow from layer to layer. So
# where figures differ, ONNX Runtime runs again on nudged inputs, to show how far its own figures move.
NUDGES = 8
# Above this, a figure tells only of the order in which floats were summed.
CEILING_DB = 90.0
SHOWN = 5


def real_valued_names(model: Path) -> dict[str, str]:
    """For each tensor of codes, the one that holds its dequantized values."""
    nodes = onnx.load(model, load_external_data=False).graph.node
    return {node.input[0]: node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}


def nudged(feed: Feed, seed: int) -> Feed:
    """With three values of each float input moved by one 8-bit step, so that no quantizer hides it."""
    random = np.random.default_rng(seed)
    result = {name: array.copy() for name, array in feed.items()}
    for array in result.values():
        if array.dtype.kind == "f":
            array.flat[random.integers(array.size, size=3)] += np.ptp(array) / 255
    return result


def figure_of(layer: dict[str, Any]) -> float:
    special = {"exact": np.inf, "not-measured": np.nan}
    return layer["sqnr_db"] if layer["outcome"] == "measured" else special.get(layer["outcome"], -np.inf)


def disagreements(pair: Pair, layers: list[dict[str, Any]]) -> list[tuple[float, str]]:
    """How far each layer's figure lies outside those that ONNX Runtime gives, largest first."""
    real = real_valued_names(pair.quantized)
    names = [(layer["reference"], real.get(layer["quantized"], layer["quantized"])) for layer in layers]
    actual = np.clip([figure_of(layer) for layer in layers], -CEILING_DB, CEILING_DB)
    feeds, runs = feeds_of(pair.inputs), []
    for seed in range(1 + NUDGES):
        fed = [nudged(feed, seed) for feed in feeds] if seed else feeds
        runs.append(np.clip(sqnr_db(pair.reference, pair.quantized, names, fed), -CEILING_DB, CEILING_DB))
        lowest, highest = np.min(runs, axis=0), np.max(runs, axis=0)
        gaps = np.nan_to_num(np.abs(actual - np.clip(actual, lowest, highest)), nan=np.inf)
        if gaps.max() <= TOLERANCE_DB:
            break
    texts = [
        f"{name}: {ours:.2f} dB, ONNX Runtime {low:.2f} to {high:.2f} dB in {len(runs)} runs"
        for (name, _), ours, low, high in zip(names, actual, lowest, highest, strict=True)
    ]
    return sorted(zip(gaps, texts, strict=True), reverse=True)


def check(pair: Pair, program: Path) -> bool:
    result = pair.inputs.with_name(pair.name.replace(" ", "-") + ".json")
    command = [program, "compare", pair.reference, pair.quantized, "--inputs", pair.inputs, "--json", result]
    start = time.monotonic()
    done = subprocess.run([*map(str, command), "--threads", "1"], capture_output=True, text=True, check=False)
    seconds = time.monotonic() - start
    if done.returncode != 0:
        print(f"FAIL {pair.name}: exit status {done.returncode}: {done.stderr.strip()}")
        return False
    report = json.loads(result.read_text())
    gaps = disagreements(pair, report["layers"])
    faults = [text for gap, text in gaps if gap > TOLERANCE_DB]
    complaints = [
        f"output {output['reference']} has no figure"
        for output in report["outputs"]
        if output["outcome"] == "not-measured"
    ]
    task = report["task"]["kind"]
    complaints += [f"judged as {task}, not as {pair.task}"] if task != pair.task else []
    complaints += report["failures"]
    if pair.sound and any(finding["severity"] == "error" for finding in report["findings"]):
        complaints.append("a sound pair has an error")
    agreement = f"{len(gaps) - len(faults)} of {len(gaps)} layers agree; largest gap {gaps[0][0]:.2f} dB"
    print(f"{'FAIL' if faults or complaints else 'ok  '} {pair.name}: {agreement}; {seconds:.1f} s")
    findings = [
        f"{finding['severity']}: {finding['kind']} at {finding['reference']}"
        for finding in report["findings"]
    ]
    for line in [
        *done.stdout.splitlines()[:2],
        *complaints[:SHOWN],
        *(faults[:SHOWN] or [gaps[0][1]]),
        *findings[:SHOWN],
    ]:
        print(f"       {line}", flush=True)
    return not faults and not complaints


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev zoo", description=__doc__)
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=f"any of {', '.join(MODELS)}; all by default"
    )
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    passed = [
        check(pair, arguments.program)
        for name in arguments.models or MODELS
        for pair in MODELS[name](arguments.cache / name)
    ]
    print(f"{sum(passed)} of {len(passed)} pairs agree with ONNX Runtime. Reports are in {arguments.cache}.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
