"""Run clang-tidy on the given sources, skipping those that passed before with the same content.

Sources are checked in the batches that the build compiles them in. The key is a batch's preprocessed
text with the compiler's flags, the sources' own bytes (for their NOLINT comments), the checks and
clang-tidy's version. The checkout's path is left out of it.
"""

import argparse
import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_commands import ROOT, commands, sources_of

TIDY = "clang-tidy-22"
GCC_ONLY_FLAGS = ("-fvect-cost-model", "-fopenmp", "-mno-direct-extern-access", "-Werror")


def compile_flags() -> dict[Path, list[str]]:
    return {
        unit: [word for word in command[1:] if not word.startswith(GCC_ONLY_FLAGS)]
        for unit, command in commands().items()
    }


def content_key(source: Path, flags: list[str], settings: bytes) -> str:
    text = subprocess.run(["g++", "-E", "-P", *flags, source], capture_output=True, check=False).stdout
    own_bytes = [file.read_bytes() for file in sources_of(source)]
    content = b"\0".join([settings, " ".join(flags).encode(), *own_bytes, text])
    return hashlib.sha256(content.replace(bytes(ROOT), b"")).hexdigest()


def check(source: Path, flags: list[str], settings: bytes, cache: Path) -> bool:
    passed = cache / content_key(source, flags, settings)
    if passed.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", source, "--", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    args.cache.mkdir(parents=True, exist_ok=True)
    flags = compile_flags()
    unit_of = {source: unit for unit in flags for source in sources_of(unit)}
    wanted = [file.resolve() for file in args.files if file.suffix == ".cpp"]
    if unbuilt := [str(source) for source in wanted if source not in unit_of]:
        print("No target builds:", *unbuilt)
        return 1
    sources = sorted({unit_of[source] for source in wanted})
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout.splitlines()[0]
    settings = version + (ROOT / ".clang-tidy").read_bytes()
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda source: check(source, flags[source], settings, args.cache), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} batches pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
