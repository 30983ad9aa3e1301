"""Trains and quantizes the example in resources/example, and writes its fixtures in tests/fixtures/example.

    $(./dev python example)/python tools/make_example.py

The mistake is ONNX Runtime's default of one weight scale for each tensor. It hurts one layer, for the reason
that it hurts MobileNets: a channel that is dead before a depthwise convolution has no variance after it, so
folding the batch norm makes that channel's weights huge, and the shared scale leaves the others few levels.
Large networks grow dead channels by themselves; this small one is started with two.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, CC BY 4.0), scaled to 0..1.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from example_network import Array, BatchNorm, Classifier, Conv, Layer, Relu, Sequence, to_onnx
from onnx_runtime_figures import Calibration, batches_of_one, open_session, sqnr_db
from onnxruntime import quantization
from sklearn.datasets import load_digits

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "resources/example"
FIXTURES = ROOT / "tests/fixtures/example"
HELD_OUT = 200
EPOCHS = 12
BATCH = 32
WEIGHT_DECAY = 1.8e-3
DEAD_CHANNELS = [5, 19]


def build(random: np.random.Generator) -> Sequence:
    def conv(name: str, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Conv:
        shape = (outputs, inputs // groups, size, size)
        return Conv(name, random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape), stride, groups)

    def unit(scope: str, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Sequence:
        convolution = conv(f"{scope}.conv", inputs, outputs, size, stride, groups)
        return Sequence(convolution, BatchNorm(f"{scope}.bn", outputs), Relu(f"{scope}.relu"))

    expand_norm = BatchNorm("block2.expand.bn", 32)
    expand_norm.shift.value[0, DEAD_CHANNELS] = -40
    return Sequence(
        unit("stem", 1, 16, 3),
        Sequence(
            *(conv("block1.conv1", 16, 16, 3), BatchNorm("block1.bn1", 16), Relu("block1.relu1")),
            *(conv("block1.conv2", 16, 16, 3), BatchNorm("block1.bn2", 16)),
            residual="block1",
        ),
        Relu("block1.relu2"),
        Sequence(conv("block2.expand.conv", 16, 32, 1), expand_norm, Relu("block2.expand.relu")),
        unit("block2.depthwise", 32, 32, 3, stride=2, groups=32),
        unit("block2.project", 32, 24, 1),
        unit("block3", 24, 32, 3),
        Classifier(random.normal(0, 0.2, (10, 32))),
    )


def train(network: Layer, images: Array, labels: Array, random: np.random.Generator) -> None:
    for epoch in range(EPOCHS):
        rate = 0.05 * (1 + np.cos(np.pi * epoch / EPOCHS))
        for batch in np.array_split(random.permutation(len(images)), len(images) // BATCH):
            logits = network.forward(images[batch])
            odds = np.exp(logits - logits.max(1, keepdims=True))
            network.backward((odds / odds.sum(1, keepdims=True) - np.eye(10)[labels[batch]]) / len(batch))
            for parameter in network.parameters:
                parameter.velocity = (
                    0.9 * parameter.velocity + parameter.gradient + WEIGHT_DECAY * parameter.value
                )
                parameter.value -= rate * parameter.velocity
    network.forward(images)


def quantize(reference: Path, target: Path, images: Array, per_channel: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder) / "folded.onnx"
        quantization.quant_pre_process(reference, folded)
        quantization.quantize_static(
            folded, target, Calibration(batches_of_one({"image": images})), per_channel=per_channel
        )


def layer_pairs(reference: Path, quantized: Path) -> list[tuple[str, str, str]]:
    """For each rounded activation: the reference's tensor, the codes, and the dequantized values."""
    originals, nodes = onnx.load(reference).graph.node, onnx.load(quantized).graph.node
    dequantized = {node.input[0]: node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    found = {
        node.output[0].removesuffix("_QuantizeLinear_Output"): node.output[0]
        for node in nodes
        if node.op_type == "QuantizeLinear"
    }
    order = ["image"] + [node.output[0] for node in originals]
    return [(name, found[name], dequantized[found[name]]) for name in order if name in found]


def answers(model: Path, images: Array) -> Array:
    return open_session(model, []).run(["logits"], {"image": images})[0].argmax(1)


def measure(reference: Path, quantized: Path, images: Array, labels: Array) -> dict[str, Any]:
    layers = layer_pairs(reference, quantized)
    figures = sqnr_db(
        reference, quantized, [(name, real) for name, _, real in layers], batches_of_one({"image": images})
    )
    return {
        "accuracy": np.mean(answers(quantized, images) == labels),
        "top1_agreement": np.mean(answers(quantized, images) == answers(reference, images)),
        "layers": [
            {"reference": name, "codes": codes, "dequantized": real, "sqnr_db": round(figure, 3)}
            for (name, codes, real), figure in zip(layers, figures, strict=True)
        ],
    }


def main() -> None:
    random = np.random.default_rng(7)
    digits = load_digits()
    order = random.permutation(len(digits.target))
    images, labels = (digits.images[order, None] / 16).astype(np.float32), digits.target[order]
    training, held_out = slice(HELD_OUT, None), slice(HELD_OUT)
    network = build(random)
    train(network, images[training], labels[training], random)

    reference = EXAMPLE / "float.onnx"
    onnx.save(to_onnx(network), reference)
    np.savez_compressed(EXAMPLE / "inputs.npz", image=images[held_out], labels=labels[held_out])
    expected: dict[str, Any] = {
        "oracle": f"ONNX Runtime {onnxruntime.__version__}, graph optimizations off",
        "reference_accuracy": np.mean(answers(reference, images[held_out]) == labels[held_out]),
        "faulty_layer": "/block2/depthwise/relu/Relu_output_0",
    }
    for key, target in (("faulty", EXAMPLE / "quantized.onnx"), ("sound", FIXTURES / "sound.onnx")):
        quantize(reference, target, images[training], per_channel=key == "sound")
        expected[key] = measure(reference, target, images[held_out], labels[held_out])
    (FIXTURES / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
