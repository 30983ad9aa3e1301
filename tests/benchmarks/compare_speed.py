"""Times the whole of `quantlens-cli compare` beside ONNX Runtime's own debugger, and its plain inference.

Each network is held against ONNX Runtime's static per-channel QDQ version of it, on 32 samples.
"""

import argparse
import json
import logging
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
from follow_advice import SAMPLES, plain_options, quantizers, read_samples
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import qdq_loss_debug as debugger
from support import networks
from support.timing import FOLDER, compare_command, measure

NETWORKS = ["resnet18", "mobilenet_v2", "minilm"]
TOKENS = 128
MOST_TIMES_INFERENCE = 1.2
LEAST_GAIN_OF_TWO_CORES = 1.7


def prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    if folder.name == "minilm":
        published = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
        # Scales for each channel need opset 13.
        onnx.save(onnx.version_converter.convert_version(published, 13), folder / "float.onnx")
        ids = random.integers(1000, 30000, (SAMPLES, TOKENS))
        np.savez(
            folder / "inputs.npz", input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=0 * ids
        )
    else:
        onnx.save(getattr(networks, folder.name)(), folder / "float.onnx")
        images = random.standard_normal((SAMPLES, 3, 224, 224), dtype=np.float32)
        np.savez(folder / "inputs.npz", image=images)
        if folder.name == "resnet18":
            np.savez(folder / "many.npz", image=np.tile(images, (10, 1, 1, 1)))
    samples = read_samples(folder / "float.onnx", folder / "inputs.npz")
    quantizers(folder / "float.onnx", samples)["per channel"](folder / "int8.onnx")


def run_peer(folder: Path) -> None:
    models = [str(folder / name) for name in ("float.onnx", "int8.onnx")]
    debugger.compute_weight_error(debugger.create_weight_matching(*models))
    samples = read_samples(folder / "float.onnx", folder / "inputs.npz")
    augmented = str(folder / "augmented.onnx")
    activations = []
    for model in models:
        debugger.modify_model_output_intermediate_tensors(model, augmented)
        activations.append(debugger.collect_activations(augmented, samples, session_options=plain_options()))
    debugger.compute_activation_error(debugger.create_activation_matching(activations[1], activations[0]))


def two_cores_pay(cli: Path, folder: Path, options: list[str]) -> bool:
    one, two = (
        measure(
            f"  QuantLens {' '.join(options)}, {n} cores",
            compare_command(cli, folder, "onnx", n) + options,
            n,
        )
        for n in (1, 2)
    )
    reports = [json.loads((folder / f"inputs-{threads}.json").read_text()) for threads in (1, 2)]
    figures = [[layer["sqnr_db"] for layer in report["layers"]] for report in reports]
    print(f"  two cores are {one.seconds / two.seconds:.2f} times as fast as one")
    print(f"  their figures differ by at most {np.abs(np.subtract(*figures)).max():.1e} dB")
    return one.seconds >= LEAST_GAIN_OF_TWO_CORES * two.seconds


def holds_bounds(cli: Path, folder: Path, seconds: float) -> bool:
    script = Path(__file__).parent / "support/plain_inference.py"
    inference = measure("  ONNX Runtime running both, optimized", [sys.executable, script, folder])
    print(f"  {seconds / inference.seconds:.2f} times its time")
    measure("  QuantLens, 320 samples", compare_command(cli, folder, "onnx", inputs="many"), repeats=1)
    paid = [two_cores_pay(cli, folder, ["--samples", str(count)]) for count in (SAMPLES, 1)]
    return all(paid) and seconds <= MOST_TIMES_INFERENCE * inference.seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path)
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--part", choices=["prepare", "peer"], help="run one step in this process")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    held = True
    for network in args.networks:
        folder = FOLDER / network
        if args.part:
            (prepare if args.part == "prepare" else run_peer)(folder)
            continue
        itself = [sys.executable, __file__, args.cli, network, "--part"]
        if not (folder / "int8.onnx").exists():
            subprocess.run([*itself, "prepare"], check=True)
        print(network)
        peer = measure("  qdq_loss_debug", [*itself, "peer"])
        ours = measure("  QuantLens", compare_command(args.cli, folder, "onnx"))
        print(f"  {peer.seconds / ours.seconds:.2f} times the peer's speed")
        if network == "resnet18":
            held = holds_bounds(args.cli, folder, ours.seconds)
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
