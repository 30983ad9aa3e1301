"""Times the whole verdict on the hard pairs, beside ONNX Runtime running both models as they are written.

`./dev zoo hard` makes the pairs.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from follow_advice import session_of
from support.timing import measure

MOST_TIMES_AS_LONG = 12
MOST_WITH_SENSITIVITY = 20


def run_peer(folder: Path) -> None:
    for name in ("reference.onnx", "quantized.onnx"):
        session = session_of(folder / name)
        with np.load(folder / "inputs.npz") as file:
            columns = dict(file)
        for index in range(len(next(iter(columns.values())))):
            session.run(None, {key: column[index : index + 1] for key, column in columns.items()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path)
    parser.add_argument("--peer", type=Path, help="run ONNX Runtime on this pair, in this process")
    args = parser.parse_args()
    if args.peer:
        run_peer(args.peer)
        return 0
    folders = sorted(path.parent for path in Path(os.environ["HARD_PAIRS"]).glob("*/case.json"))
    if not folders:
        sys.exit("There are no hard pairs yet: run ./dev zoo hard.")
    held = True
    for folder in folders:
        print(folder.name)
        compare = [
            args.cli,
            "compare",
            folder / "reference.onnx",
            folder / "quantized.onnx",
            "--threads",
            "1",
        ]
        peer = measure("  ONNX Runtime", [sys.executable, __file__, args.cli, "--peer", folder], repeats=2)
        ours = measure("  QuantLens", [*compare, "--inputs", folder / "inputs.npz"], repeats=1)
        print(f"  {ours.seconds / peer.seconds:.1f} times as long")
        given = ["--inputs", folder / "inputs.npz", "--sensitivity"]
        tuned = measure("  QuantLens, --sensitivity", [*compare, *given], repeats=1)
        print(f"  {tuned.seconds / peer.seconds:.1f} times as long")
        held &= ours.seconds <= MOST_TIMES_AS_LONG * peer.seconds
        held &= tuned.seconds <= MOST_WITH_SENSITIVITY * peer.seconds
        if folder == folders[-1]:
            measure("  QuantLens, twice the samples", [*compare, "--inputs", folder / "test.npz"], repeats=1)
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
