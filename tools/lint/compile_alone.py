"""Check that each of the given sources compiles without the others of its batch.

In a batch, a source can use what an earlier one included or defined, and then breaks when a file is added
to the folder. ccache remembers those that passed.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_commands import BUILD, commands, sources_of


def compiles(source: Path, command: list[str]) -> bool:
    result = subprocess.run(
        ["ccache", *command, "-fsyntax-only", "-c", source],
        cwd=BUILD,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    wanted = {file.resolve() for file in args.files}
    batched = {
        source: command
        for unit, command in commands().items()
        for source in sources_of(unit)
        if source in wanted and source != unit
    }
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(compiles, batched.keys(), batched.values()))
    print(f"alone: {sum(results)} of {len(results)} batched sources compile")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
