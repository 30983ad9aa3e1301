"""Quantizes a float model again with ONNX Runtime, keeping some layers at higher precision.

Written by QuantLens. Needs numpy, onnx and onnxruntime. The inputs are an .npz keyed by the model's
input names, whose first axis counts samples.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

SETTINGS = json.loads("@SETTINGS@")


class Reader:
    def __init__(self, model: Path, inputs: Path) -> None:
        names = [each.name for each in onnx.load(model, load_external_data=False).graph.input]
        with np.load(inputs) as arrays:
            columns = {name: arrays[name][: SETTINGS["samples"]] for name in names if name in arrays}
        if not columns:
            raise SystemExit(f"{inputs} has no array named after an input of the model: {', '.join(names)}")
        count = len(next(iter(columns.values())))
        self.samples: Iterator[dict[str, Any]] = (
            {name: column[i : i + 1] for name, column in columns.items()} for i in range(count)
        )

    def get_next(self) -> dict[str, Any] | None:
        return next(self.samples, None)


def quantize_blocks(model: Path, output: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        onnx.load(model),
        bits=SETTINGS["weight_bits"],
        block_size=SETTINGS["block_size"],
        is_symmetric=SETTINGS["symmetric_weights"],
        nodes_to_exclude=SETTINGS["nodes_to_exclude"],
        quant_format=quantization.QuantFormat[SETTINGS["format"]],
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(output))


def quantize_static(model: Path, inputs: Path, output: Path, common: dict[str, Any]) -> None:
    overrides = SETTINGS["TensorQuantOverrides"]
    for (entry,) in overrides.values():
        entry["quant_type"] = quantization.QuantType[entry["quant_type"]]
        entry.update({key: np.float32(entry[key]) for key in ("rmin", "rmax") if key in entry})
    quantization.quantize_static(
        model,
        output,
        Reader(model, inputs),
        quant_format=quantization.QuantFormat[SETTINGS["format"]],
        activation_type=quantization.QuantType[SETTINGS["activation_type"]],
        extra_options={
            "ActivationSymmetric": SETTINGS["symmetric_activations"],
            "TensorQuantOverrides": overrides,
            "UseQDQContribOps": bool(overrides) or SETTINGS["activation_type"].endswith("16"),
        },
        **common,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", type=Path, default=SETTINGS["model"])
    parser.add_argument("--inputs", type=Path, default=SETTINGS["inputs"])
    args = parser.parse_args()
    if args.output.resolve() in (args.model.resolve(), args.inputs.resolve()):
        parser.error("the output is one of the inputs")
    if SETTINGS["block_size"]:
        quantize_blocks(args.model, args.output)
        return
    common = {key: SETTINGS[key] for key in ("per_channel", "nodes_to_exclude")}
    common["weight_type"] = quantization.QuantType[SETTINGS["weight_type"]]
    with tempfile.TemporaryDirectory() as scratch:
        model = args.model
        if SETTINGS["fold"]:
            model = Path(scratch) / "folded.onnx"
            quantization.quant_pre_process(args.model, model, skip_symbolic_shape=True)
        if SETTINGS["dynamic"]:
            quantization.quantize_dynamic(model, args.output, **common)
        else:
            quantize_static(model, args.inputs, args.output, common)


if __name__ == "__main__":
    main()
