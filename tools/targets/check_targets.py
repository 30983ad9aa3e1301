"""Holds QuantLens's coverage verdicts against the real runtimes. Run it with ./dev targets.

It sweeps models of one operator, over types and attributes, and every .onnx and .tflite file in the given
folders. It fails on any false "supported", and where under 98% of a target's verdicts agree. An "unknown"
does not agree.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from isolation import Failure
from onnx_probes import fixed_twins, onnx_probes, standard_probes
from onnx_recipes import RECIPES
from refusals import WHOLE_MODEL
from runtimes import RUNTIMES
from tflite_probes import UNSHAPED, tflite_probes

LEAST_AGREEMENT = 0.98
FALSE_SUPPORTED = 'false "supported"'


@cache
def coverage_of(cli: Path, path: Path, target: str) -> Any:
    """None where QuantLens does not read the file."""
    command = [str(cli), "coverage", str(path), "--target", target, "--json", "-"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode == 2:
        return None
    done.check_returncode()
    return json.loads(done.stdout)["coverage"]


def verdict_on(cli: Path, path: Path, target: str, node: str) -> str | None:
    whole = node == WHOLE_MODEL
    coverage = coverage_of(cli, path, "quantlens" if whole else target)  # One run has every target's verdict.
    if coverage is None:
        return None
    if whole:
        return next(row["verdict"] for row in coverage["targets"] if row["target"] == target)
    return next((row["verdict"] for row in coverage["blockers"] if row["node"] == node), "supported")


def outcomes(arguments: argparse.Namespace, target: str, path: Path) -> Iterator[tuple[str, str]]:
    theirs = RUNTIMES[target].ask(path, arguments.cache)
    if isinstance(theirs, Failure):
        yield "no answer", theirs.cause
        return
    for node, refusal in theirs.items():
        ours = verdict_on(arguments.cli, path, target, node)
        if ours == ("unsupported" if refusal else "supported"):
            yield "agree", ""
        else:
            names = {None: "not read", "supported": FALSE_SUPPORTED, "unsupported": 'false "unsupported"'}
            yield names.get(ours, "unknown"), f"{node[-60:]}: {refusal or 'it is taken'}"


def check(arguments: argparse.Namespace, target: str, paths: list[Path]) -> bool:
    tally: Counter[str] = Counter()
    for path in paths:
        if path.suffix != RUNTIMES[target].suffix or not re.search(arguments.only, path.name):
            continue
        if path.name.endswith(UNSHAPED) and target != "litert":
            continue
        for outcome, detail in outcomes(arguments, target, path):
            tally[outcome] += 1
            if outcome != "agree":
                print(f"{target}: {outcome}: {path.name}: {detail}", flush=True)
    judged = tally.total() - tally["no answer"] - tally["not read"]
    if judged == 0:
        print(f"{target}: no model was judged")
        return not tally
    share = tally["agree"] / judged
    counts = ", ".join(f"{count} {outcome}" for outcome, count in tally.most_common())
    print(f"{target} {RUNTIMES[target].version}: {share:.1%} of {judged} ({counts})", flush=True)
    return tally[FALSE_SUPPORTED] == 0 and (share >= LEAST_AGREEMENT or not RUNTIMES[target].swept)


def written(folder: Path, models: Iterator[tuple[str, bytes]]) -> list[Path]:
    paths = []
    for name, content in models:
        paths.append(folder / name)
        paths[-1].write_bytes(content)
    return paths


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cli", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the runtimes' answers")
    parser.add_argument("--target", action="append", choices=RUNTIMES, help="check only this one")
    parser.add_argument("--only", default="", help="a regular expression for the models' names")
    parser.add_argument("--first-seed", type=int, default=0, help="for other TensorFlow Lite probes")
    arguments = parser.parse_intermixed_args()
    targets = arguments.target or [name for name, runtime in RUNTIMES.items() if runtime.swept]
    with tempfile.TemporaryDirectory() as scratch:
        models = [path for folder in arguments.folders for path in sorted(folder.iterdir())]
        probes = written(Path(scratch), onnx_probes(RECIPES)) + written(Path(scratch), fixed_twins(models))
        if any(RUNTIMES[target].suffix == ".tflite" for target in targets):
            probes += written(Path(scratch), tflite_probes(arguments.first_seed))
        standard = standard_probes(arguments.cache) if "ort-cpu" in targets else []
        passed = [
            check(
                arguments, target, models + probes * RUNTIMES[target].swept + standard * (target == "ort-cpu")
            )
            for target in targets
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
