"""Holds QuantLens's tokens against tokenizers' and llama-tokenize's, and its KL against llama-perplexity's.

llama.cpp's programs must be on the PATH.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

FIXTURES = Path(__file__).resolve().parents[2] / "tests/fixtures/language"
RECIPES = ("Q8_0", "Q4_K_M", "Q4_0", "Q3_K_M")
TOKENIZERS = (
    llama_cpp.SMOLLM,
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
)
KL_TOLERANCE = 0.05
MORE_BYTES, LEAST_CUT = 0.05, 0.35
Check = tuple[bool, str]


def compare(program: Path, reference: Path, quantized: Path, text: Path, *options: Any) -> Any:
    report = text.with_name("report.json")
    llama_cpp.run(program, "compare", reference, quantized, "--text", text, "--json", report, *options)
    return json.loads(report.read_text(encoding="utf-8"))


def tokens_given_by(program: Path, tokenizer: Path, text: Path) -> list[int]:
    """Through a model that takes any token, and all of the text as one window."""
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["logits"])],
        "any",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [1, "length"])],
        [onnx.helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, "length", 2])],
        [onnx.numpy_helper.from_array(np.ones((1 << 18, 2), np.float32), "table")],
    )
    model = text.with_name("any.onnx")
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]), model)
    report = compare(
        program, model, model, text, "--tokenizer", tokenizer, "--context", 10**6, "--task", "tokens"
    )
    return [token["id"] for token in report["text"]["windows"][0]["tokens"]]


def check_tokens(program: Path, half: Path, english: Path) -> Iterator[Check]:
    text = english.with_name("mixed.txt")
    hard = json.loads((FIXTURES / "expected.json").read_text())["text"]
    text.write_bytes((hard + english.read_text(encoding="utf-8")).encode())
    wanted = {half: ("llama-tokenize", llama_cpp.tokenize(half, text))}
    pieces = llama_cpp.vocabulary_of_pieces(FIXTURES / "pieces.model", text.with_name("pieces.gguf"))
    wanted[pieces] = ("llama-tokenize, SentencePiece", llama_cpp.tokenize(pieces, text))
    for name in TOKENIZERS:
        file = Path(hf_hub_download(name, "tokenizer.json"))
        wanted[file] = (name, Tokenizer.from_file(str(file)).encode(text.read_bytes().decode()).ids)
    for file, (name, tokens) in wanted.items():
        yield tokens_given_by(program, file, text) == tokens, f"{name}: {len(tokens)} tokens"


def check_divergence(
    program: Path, reference: Path, quantized: Path, text: Path, windows: int, context: int
) -> Check:
    theirs = llama_cpp.divergence(reference, quantized, text, windows, context)
    report = compare(
        program, reference, quantized, text, "--samples", windows, "--context", context, "--figures-only"
    )
    ours = report["task"]
    return abs(ours["kl"] / theirs.kl - 1) <= KL_TOLERANCE and not report["failures"], (
        f"{quantized.stem}: KL {ours['kl']:.5f} against {theirs.kl:.5f}, "
        f"same top {ours['agreement']:.1%} against {theirs.same_top:.1%}, "
        f"ratio {ours['perplexity_ratio']:.4f} against {theirs.perplexity_ratio:.4f}"
    )


def check_repair(program: Path, half: Path, text: Path, windows: int, context: int) -> Iterator[Check]:
    """llama.cpp judges it on another text, and quantizes again by the list of types."""
    given, repaired, again = (
        llama_cpp.quantize(half, "Q4_0"),
        half.with_name("repaired.gguf"),
        half.with_name("again.gguf"),
    )
    bound = int(given.stat().st_size * (1 + MORE_BYTES))
    options = [
        "--text",
        text,
        "--samples",
        windows,
        "--context",
        context,
        "--max-size",
        bound,
        "--output",
        repaired,
    ]
    llama_cpp.run(program, "repair", half, given, *options)
    llama_cpp.run(
        "llama-quantize",
        "--tensor-type-file",
        repaired.with_suffix(".tensor-types.txt"),
        half,
        again,
        "Q4_0",
        1,
    )
    other = llama_cpp.write_text(text.parent, other=True)
    before, ours, theirs = (
        llama_cpp.divergence(half, each, other, windows, context).kl for each in (given, repaired, again)
    )
    yield (
        ours <= (1 - LEAST_CUT) * before and repaired.stat().st_size <= bound,
        f"repair: KL {before:.5f} falls to {ours:.5f}",
    )
    types = [
        {each.name: each.tensor_type for each in gguf.GGUFReader(file).tensors} for file in (repaired, again)
    ]
    yield types[0] == types[1], f"llama-quantize gives the same types, and KL {theirs:.5f}"


def checks(program: Path, cache: Path, windows: int, context: int) -> Iterator[Check]:
    text = llama_cpp.write_text(cache)
    half = llama_cpp.smollm_in(cache)
    yield from check_tokens(program, half, text)
    for name in llama_cpp.ARCHITECTURES.values():
        tiny = Path(shutil.copyfile(FIXTURES / f"{name}.gguf", cache / f"{name}.gguf"))
        yield check_divergence(program, tiny, llama_cpp.quantize(tiny, "Q4_0"), text, 4, 64)
    for recipe in RECIPES:
        yield check_divergence(program, half, llama_cpp.quantize(half, recipe), text, windows, context)
    yield from check_repair(program, half, text, windows, context)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--windows", type=int, default=2)
    parser.add_argument("--context", type=int, default=512)
    args = parser.parse_args()
    failed = False
    for passed, line in checks(args.program, args.cache, args.windows, args.context):
        print("ok  " if passed else "FAIL", line, flush=True)
        failed |= not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
