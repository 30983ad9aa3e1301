"""Records what TensorFlow 2.19's reference kernels give for seeded random models of one operator.

    $(./dev python tensorflow)/python tools/record_tflite_cases.py

rewrites the fixture. To try many more cases without storing them:

    $(./dev python tensorflow)/python tools/record_tflite_cases.py --seeds 100 --output /tmp/cases.npz
    QUANTLENS_TFLITE_CASES=/tmp/cases.npz ./dev test lowering_tflite
"""

import argparse
import multiprocessing
import re
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from tflite_cases import arithmetic, movement, weighted
from tflite_cases.builder import RECIPES, Case

FAMILIES = (arithmetic, movement, weighted)  # Importing one registers its recipes.
FIXTURE = Path(__file__).parent.parent / "tests/core/lowering/tflite/reference_cases.npz"


def record(operator: str, kind: str, seeds: int) -> tuple[list[bytes], str]:
    """The cases that the interpreter ran, and why it refused any others."""
    models, refusal = [], ""
    for seed in range(seeds):
        name = f"{operator} {kind} {seed}"
        case = Case(operator, kind, np.random.default_rng(zlib.crc32(name.encode())))
        RECIPES[operator][0](case)
        try:
            models.append(case.record(name))
        except (RuntimeError, ValueError) as error:
            refusal = " ".join(str(error).split())
    return models, refusal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3, help="cases for each operator and type")
    parser.add_argument("--only", default="", help="a regular expression for the operators' names")
    parser.add_argument("--output", type=Path, default=FIXTURE)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    def new_worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("fork"))

    models: list[bytes] = []
    worker = new_worker()  # The interpreter aborts on some types that it lacks.
    for operator in sorted(name for name in RECIPES if re.search(arguments.only, name)):
        for kind in RECIPES[operator][1]:
            try:
                recorded, refusal = worker.submit(record, operator, kind, arguments.seeds).result()
            except BrokenProcessPool:
                recorded, refusal, worker = [], "the interpreter aborted", new_worker()
            if refusal:
                print(f"{operator} {kind}: {len(recorded)} of {arguments.seeds} ran: {refusal}")
            models += recorded
    worker.shutdown()
    lengths = np.array([len(model) for model in models], "int32")
    np.savez_compressed(arguments.output, models=np.frombuffer(b"".join(models), "uint8"), lengths=lengths)
    print(f"{len(models)} cases in {arguments.output}")


if __name__ == "__main__":
    main()
