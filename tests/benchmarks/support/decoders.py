"""Writes the language models that are timed: a large random GGUF pair, and a GGUF as an ONNX pair."""

from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
import onnx

BLOCK = 32
MICROSOFT = "com.microsoft"


def write_random(target: Path, kind: Any, tokenizer: Path) -> None:
    """Eight blocks with the sizes of Llama 2 7B. They share their weights, which the file does not show."""
    width, inner, blocks, words = 4096, 11008, 8, 32000
    writer = gguf.GGUFWriter(target, "llama")
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": blocks}
    heads = {"num_attention_heads": 32, "num_key_value_heads": 32, "max_position_embeddings": 4096}
    llama_cpp.add_settings(
        writer, sizes | heads | {"model_type": "llama", "rms_norm_eps": 1e-5, "rope_theta": 1e4}
    )
    llama_cpp.add_byte_pairs(writer, tokenizer, "smollm", words)
    random = np.random.default_rng(1)

    def matrix(rows: int, columns: int) -> Any:
        some = random.standard_normal((251, columns), dtype=np.float32) / np.float32(columns**0.5)
        return gguf.quantize(some, kind)[random.integers(0, len(some), rows)]

    matrices = {f"attn_{name}": matrix(width, width) for name in ("q", "k", "v", "output")}
    matrices |= {
        "ffn_gate": matrix(inner, width),
        "ffn_up": matrix(inner, width),
        "ffn_down": matrix(width, inner),
    }
    writer.add_tensor("token_embd.weight", matrix(words, width), raw_dtype=kind)
    writer.add_tensor("output_norm.weight", np.ones(width, np.float32))
    for block in range(blocks):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{block}.{name}.weight", np.ones(width, np.float32))
        for name, values in matrices.items():
            writer.add_tensor(f"blk.{block}.{name}.weight", values, raw_dtype=kind)
    llama_cpp.finish(writer)


class OnnxDecoder:
    """A llama GGUF with tied embeddings, in the operators of ONNX Runtime's model builder.

    With `four_bits`, the blocks' products are MatMulNBits, and those of queries, keys and values are fused.
    """

    def __init__(self, source: Path, four_bits: bool) -> None:
        self.file = gguf.GGUFReader(source)
        self.four_bits = four_bits
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.heads, self.key_heads = (
            self.setting("attention.head_count"),
            self.setting("attention.head_count_kv"),
        )
        self.head_size = self.setting("attention.key_length")

    def setting(self, key: str) -> Any:
        return self.file.fields[f"llama.{key}"].contents()

    def weights(self, stem: str) -> Any:
        return next(each.data for each in self.file.tensors if each.name == f"{stem}.weight").astype(
            np.float32
        )

    def constant(self, name: str, values: Any) -> str:
        self.constants.append(onnx.numpy_helper.from_array(values, name))
        return name

    def node(self, op: str, name: str, *inputs: str, more: tuple[str, ...] = (), **attributes: Any) -> str:
        self.nodes.append(onnx.helper.make_node(op, inputs, [name, *more], name, **attributes))
        return name

    def norm(self, stem: str, x: str) -> str:
        scale = self.constant(f"{stem}.weight", self.weights(stem))
        epsilon = self.setting("attention.layer_norm_rms_epsilon")
        return self.node("SimplifiedLayerNormalization", stem, x, scale, epsilon=epsilon)

    def product(self, stem: str, x: str, *parts: str) -> str:
        weights = np.concatenate([self.weights(part) for part in parts or [stem]])
        if not self.four_bits:
            return self.node("MatMul", stem, x, self.constant(f"{stem}.weight", weights.T))
        blocks = weights.reshape(len(weights), -1, BLOCK)
        scales = np.take_along_axis(blocks, np.abs(blocks).argmax(-1)[..., None], -1) / -8
        codes = np.clip(np.rint(blocks / scales) + 8, 0, 15).astype(np.uint8)
        packed = self.constant(f"{stem}.weight", codes[..., ::2] | codes[..., 1::2] << 4)
        sizes = {"N": weights.shape[0], "K": weights.shape[1], "bits": 4, "block_size": BLOCK}
        return self.node(
            "MatMulNBits",
            stem,
            x,
            packed,
            self.constant(f"{stem}.scales", scales.ravel()),
            domain=MICROSOFT,
            **sizes,
        )

    def block(self, index: int, x: str) -> str:
        at = f"blk.{index}."
        y = self.norm(at + "attn_norm", x)
        stems = [f"{at}attn_{part}" for part in "qkv"]
        qkv = (
            [self.product(at + "attn_qkv", y, *stems), "", ""]
            if self.four_bits
            else [self.product(stem, y) for stem in stems]
        )
        past = [f"past_key_values.{index}.{part}" for part in ("key", "value")]
        y = self.node(
            "GroupQueryAttention",
            at + "attention",
            *qkv,
            *past,
            "last",
            "total",
            "cosines",
            "sines",
            more=(f"present.{index}.key", f"present.{index}.value"),
            domain=MICROSOFT,
            num_heads=self.heads,
            kv_num_heads=self.key_heads,
            do_rotary=1,
            rotary_interleaved=1,
        )
        x = self.node("Add", at + "attended", x, self.product(at + "attn_output", y))
        y = self.norm(at + "ffn_norm", x)
        gate = self.product(at + "ffn_gate", y)
        gate = self.node("Mul", at + "silu", gate, self.node("Sigmoid", at + "sigmoid", gate))
        y = self.node("Mul", at + "gated", gate, self.product(at + "ffn_up", y))
        return self.node("Add", at + "out", x, self.product(at + "ffn_down", y))

    def save(self, target: Path) -> None:
        speeds = self.setting("rope.freq_base") ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(2048), speeds).astype(np.float32)
        self.constant("cosines", np.cos(angles))
        self.constant("sines", np.sin(angles))
        one = self.constant("one", np.array([1]))
        lengths = self.node("ReduceSum", "lengths", "attention_mask", one, keepdims=0)
        self.node("Cast", "last", self.node("Sub", "before", lengths, one), to=onnx.TensorProto.INT32)
        self.node(
            "Cast", "total", self.node("Shape", "shape", "attention_mask", start=1), to=onnx.TensorProto.INT32
        )
        table = self.constant("token_embd.weight", self.weights("token_embd"))
        x = self.node("Gather", "token_embd", table, "input_ids")
        blocks = range(self.setting("block_count"))
        for index in blocks:
            x = self.block(index, x)
        self.node(
            "MatMul", "logits", self.norm("output_norm", x), self.node("Transpose", "output.weight", table)
        )

        declare, whole, real = (
            onnx.helper.make_tensor_value_info,
            onnx.TensorProto.INT64,
            onnx.TensorProto.FLOAT,
        )
        inputs = [declare(name, whole, ["batch", "length"]) for name in ("input_ids", "attention_mask")]
        outputs = [declare("logits", real, None)]
        for cache in (f"{index}.{part}" for index in blocks for part in ("key", "value")):
            inputs.append(
                declare(f"past_key_values.{cache}", real, ["batch", self.key_heads, "past", self.head_size])
            )
            outputs.append(declare(f"present.{cache}", real, None))
        graph = onnx.helper.make_graph(self.nodes, "decoder", inputs, outputs, self.constants)
        opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid(MICROSOFT, 1)]
        onnx.save(onnx.helper.make_model(graph, opset_imports=opsets), target)
