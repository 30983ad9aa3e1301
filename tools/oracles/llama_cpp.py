"""Runs llama.cpp's programs, which must be on the PATH, and writes the files that they read."""

import json
import math
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, NamedTuple

import gguf
import numpy as np
import sentencepiece
from numpy.typing import NDArray

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
ARCHITECTURES = {"llama": "llama", "qwen2": "qwen2", "qwen3": "qwen3", "gemma3_text": "gemma3"}


class Divergence(NamedTuple):
    kl: float
    same_top: float
    perplexity_ratio: float


def run(*command: Any) -> str:
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done.stdout


def write_text(folder: Path, other: bool = False) -> Path:
    """Technical English: a part of Python's own reference, or another part."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = ("calls", "import", "formatstrings") if other else ("execmodel", "naming", "objects", "exceptions")
    path = folder / ("other.txt" if other else "english.txt")
    path.write_text(" ".join(" ".join(topics[key] for key in keys).split()), encoding="utf-8")
    return path


def quantize(source: Path, recipe: str) -> Path:
    target = source.with_name(f"{source.stem}-{recipe}.gguf")
    if not target.exists() or target.stat().st_mtime < source.stat().st_mtime:
        run("llama-quantize", source, target.with_suffix(".part"), recipe, 1)
        target.with_suffix(".part").rename(target)
    return target


def tokenize(vocabulary: Path, text: Path) -> list[int]:
    printed = run("llama-tokenize", "-m", vocabulary, "-f", text, "--ids", "--no-escape", "--log-disable")
    return list(json.loads(printed))


def divergence(reference: Path, quantized: Path, text: Path, windows: int, context: int) -> Divergence:
    """A first run leaves the reference's probabilities in a file."""
    base = reference.with_name(f"{reference.stem}-{text.stem}-{windows}x{context}.kld")
    common = ["llama-perplexity", "-c", context, "-b", context, "-t", 1, "--kl-divergence-base", base]
    if not base.exists() or base.stat().st_mtime < reference.stat().st_mtime:
        run(*common, "-m", reference, "-f", text, "--chunks", windows)
    # It can exit before its logging thread has printed all. The last window's row has the same figures.
    row = re.compile(rf"^ *{windows} " + r" *(-?[\d.]+) ± +[\d.]+(?: %)?" * 5, re.MULTILINE)
    for _attempt in range(10):
        if found := row.search(run(*common, "-m", quantized, "--kl-divergence")):
            _, log_ratio, kl, _, same_top = map(float, found.groups())
            return Divergence(kl, same_top / 100, math.exp(log_ratio))
    raise RuntimeError(f"llama-perplexity printed no figures for {quantized}")


def add_byte_pairs(writer: gguf.GGUFWriter, tokenizer: Path, splitting: str, size: int = 0) -> None:
    """The vocabulary of a tokenizer.json, filled up to `size`."""
    content = json.loads(tokenizer.read_text(encoding="utf-8"))
    pieces = {number: piece for piece, number in content["model"]["vocab"].items()}
    types = dict.fromkeys(pieces, gguf.TokenType.NORMAL)
    for token in content["added_tokens"]:
        pieces[token["id"]] = token["content"]
        types[token["id"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    numbers = range(max(size, len(pieces)))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list([pieces.get(number, f"[PAD{number}]") for number in numbers])
    writer.add_token_types([types.get(number, gguf.TokenType.UNUSED) for number in numbers])
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in content["model"]["merges"]]
    )
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)


def add_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    scaling = config.get("rope_scaling") or {}
    if scaling.get("rope_type") in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(scaling["rope_type"]))
        writer.add_rope_scaling_factor(scaling["factor"])
        writer.add_rope_scaling_orig_ctx_len(scaling.get("original_max_position_embeddings", 0))
    if config["model_type"] == "gemma3_text":
        writer.add_sliding_window(config["sliding_window"])
        writer.add_sliding_window_pattern(config["layer_types"].index("full_attention") + 1)


def converted_tensors(model: Any) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Under GGUF's names and conventions."""
    config = model.config
    architecture = ARCHITECTURES[config.model_type]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[architecture.upper()], config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        values = parameter.detach().float().numpy()
        if architecture == "llama" and re.search(r"\.[qk]_proj\.", name):
            halves = values.reshape(-1, 2, config.head_dim // 2, *values.shape[1:])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        if architecture == "gemma3" and name.endswith("norm.weight"):
            values = values + 1
        yield str(names.get_name(name, try_suffixes=(".weight", ".bias"))), values
    if (config.rope_scaling or {}).get("rope_type") == "llama3":
        plain = config.rope_theta ** -(np.arange(0, config.head_dim, 2) / config.head_dim)
        yield "rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def convert(model: Any, tokenizer: Path, target: Path, blocks: Any = None, tensors_in_part: int = 0) -> Path:
    """Writes a model of transformers as a GGUF, which conda-forge's llama.cpp has no program for.

    Matrices are float16. Those of the blocks get the type `blocks`, if there is one.
    """
    writer = gguf.GGUFWriter(
        target, ARCHITECTURES[model.config.model_type], split_max_tensors=tensors_in_part
    )
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{blocks.name if blocks else 'F16'}"])
    add_settings(writer, model.config.to_dict())
    add_byte_pairs(writer, tokenizer, "smollm", model.config.vocab_size)
    for name, values in converted_tensors(model):
        if blocks and values.ndim == 2 and name.startswith("blk."):
            writer.add_tensor(name, gguf.quantize(values, blocks), raw_dtype=blocks)
        else:
            writer.add_tensor(name, values.astype(np.float16) if values.ndim == 2 else values)
    finish(writer)
    return target


def vocabulary_of_pieces(model: Path, target: Path) -> Path:
    """A SentencePiece model as a GGUF without tensors."""
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(model))
    numbers = range(pieces.vocab_size())
    tests = {"UNKNOWN": pieces.is_unknown, "CONTROL": pieces.is_control, "BYTE": pieces.is_byte}
    kinds = [next((kind for kind, test in tests.items() if test(number)), "NORMAL") for number in numbers]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_tokenizer_model("llama")
    writer.add_token_list([pieces.id_to_piece(number) for number in numbers])
    writer.add_token_scores([pieces.get_score(number) for number in numbers])
    writer.add_token_types([gguf.TokenType[kind] for kind in kinds])
    finish(writer)
    return target


def smollm_in(folder: Path) -> Path:
    """As a GGUF in float16."""
    target = folder / "smollm.gguf"
    if not target.exists():
        from huggingface_hub import hf_hub_download
        from transformers import AutoModelForCausalLM

        tokenizer = Path(hf_hub_download(SMOLLM, "tokenizer.json"))
        convert(AutoModelForCausalLM.from_pretrained(SMOLLM), tokenizer, target.with_suffix(".part")).rename(
            target
        )
    return target
