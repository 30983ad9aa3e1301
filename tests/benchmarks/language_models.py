"""Times `compare` on SmolLM2-135M beside llama.cpp's two runs, and holds its memory against bounds.

After the program, any of `speed`, `large` and `onnx` choose parts.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
from support import decoders
from support.timing import FOLDER, Cost, measure

MODELS = Path(os.environ.get("LANGUAGE_MODELS", FOLDER / "language"))
TOKENIZER = Path(__file__).resolve().parents[1] / "fixtures/language/bytes.json"
TEXT = MODELS / "english.txt"
HALF = MODELS / "smollm.gguf"
FOUR_BITS = MODELS / "smollm-Q4_0.gguf"
RANDOM = [MODELS / f"random-{name}.gguf" for name in ("F16", "Q4_0")]
ONNX = [MODELS / f"smollm-{name}.onnx" for name in ("float", "4bit")]
GIB = 2**30


def prepare(part: str) -> None:
    llama_cpp.write_text(MODELS)
    llama_cpp.quantize(llama_cpp.smollm_in(MODELS), "Q4_0")
    if part == "large" and not RANDOM[1].exists():
        decoders.write_random(RANDOM[0], gguf.GGMLQuantizationType.F16, TOKENIZER)
        decoders.write_random(RANDOM[1], gguf.GGMLQuantizationType.Q4_0, TOKENIZER)
    if part == "onnx" and not ONNX[1].exists():
        decoders.OnnxDecoder(HALF, four_bits=False).save(ONNX[0])
        decoders.OnnxDecoder(HALF, four_bits=True).save(ONNX[1])


def compare(label: str, cli: Path, pair: list[Path], windows: int, *options: Any) -> Cost:
    given = ["--text", TEXT, "--samples", windows, "--threads", 1, "--json", MODELS / "bench.json", *options]
    return measure(label, [cli, "compare", *pair, *map(str, given)], repeats=1)


def speed(cli: Path) -> bool:
    base = MODELS / "bench.kld"
    common = [
        "llama-perplexity",
        "-c",
        "512",
        "-b",
        "512",
        "-t",
        "1",
        "--log-disable",
        "--kl-divergence-base",
        base,
    ]
    runs = {
        "reference": ["-m", HALF, "-f", TEXT, "--chunks", "4"],
        "Q4_0": ["-m", FOUR_BITS, "--kl-divergence"],
    }
    theirs = sum(
        measure(f"llama-perplexity, {name}", common + more, repeats=1).cpu_seconds
        for name, more in runs.items()
    )
    ours = compare("QuantLens, every layer's figures", cli, [HALF, FOUR_BITS], 4, "--figures-only")
    print(f"  {ours.cpu_seconds / theirs:.2f} times llama.cpp's time")
    whole = compare("QuantLens, with the search for causes", cli, [HALF, FOUR_BITS], 4)
    return ours.cpu_seconds <= 1.5 * theirs and max(ours.peak_bytes, whole.peak_bytes) <= GIB


def large(cli: Path) -> bool:
    size = sum(file.stat().st_size for file in RANDOM)
    return (
        compare(f"A random pair of {size / 1e9:.1f} GB", cli, RANDOM, 1, "--figures-only").peak_bytes
        <= 1.5 * GIB
    )


def onnx(cli: Path) -> bool:
    cost = compare("The ONNX pair", cli, ONNX, 1, "--tokenizer", HALF)
    print(f"  {(MODELS / 'bench.json').stat().st_size / 1e6:.0f} MB of JSON")
    return cost.peak_bytes <= 1.2 * GIB


def main() -> int:
    if sys.argv[1] == "--prepare":
        prepare(sys.argv[2])
        return 0
    parts = {"speed": speed, "large": large, "onnx": onnx}
    passed = True
    for part in sys.argv[2:] or parts:
        subprocess.run([sys.executable, __file__, "--prepare", part], check=True)
        passed &= parts[part](Path(sys.argv[1]))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
