"""Times the whole of `quantlens-cli compare` beside TensorFlow Lite's QuantizationDebugger.

The work is Keras's MobileNetV2 at 224x224 with seeded random weights, against its int8 version, on 32
samples. The peer cannot read that version: it gets a third file, with its own probes already put in.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from support.timing import FOLDER, compare_command, measure

PAIR = FOLDER / "tflite"
SAMPLES = 32


def samples() -> Iterator[list[Any]]:
    for image in np.load(PAIR / "inputs.npz")["image"]:
        yield [image[None]]


def prepare() -> None:
    import tensorflow as tf  # Too large for the process that measures.

    PAIR.mkdir(parents=True, exist_ok=True)
    images = np.random.default_rng(1).standard_normal((SAMPLES, 224, 224, 3), dtype=np.float32)
    np.savez(PAIR / "inputs.npz", image=images)
    tf.keras.utils.set_random_seed(2)
    image = tf.keras.Input((224, 224, 3), batch_size=1, name="image")
    network = tf.keras.applications.MobileNetV2(weights=None, input_tensor=image, classifier_activation=None)
    # Untrained batch norms let the values die out; one batch gives them statistics.
    for layer in network.layers:
        layer.momentum = 0.0
    network(images[:8], training=True)
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    (PAIR / "float.tflite").write_bytes(converter.convert())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = samples
    quantized = converter.convert()
    debugger = tf.lite.experimental.QuantizationDebugger(converter=converter, debug_dataset=samples)
    (PAIR / "probed.tflite").write_bytes(debugger.get_debug_quantized_model())
    (PAIR / "int8.tflite").write_bytes(quantized)


def run_peer() -> None:
    import tensorflow as tf

    def output_error(expected: Any, actual: Any) -> float:
        return float(np.mean(np.square(np.subtract(expected, actual))))

    tf.lite.experimental.QuantizationDebugger(
        quant_debug_model_path=str(PAIR / "probed.tflite"),
        float_model_path=str(PAIR / "float.tflite"),
        debug_dataset=samples,
        debug_options=tf.lite.experimental.QuantizationDebugOptions(
            model_debug_metrics={"mse": output_error}
        ),
    ).run()


def main() -> int:
    os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}
    if part := {"--prepare": prepare, "--peer": run_peer}.get(sys.argv[1]):
        part()
        return 0
    if not (PAIR / "int8.tflite").exists():
        subprocess.run([sys.executable, __file__, "--prepare"], check=True, stdout=subprocess.DEVNULL)
    print("mobilenet_v2, TensorFlow Lite")
    peer = measure("  QuantizationDebugger", [sys.executable, __file__, "--peer"])
    measure("    of which importing TensorFlow", [sys.executable, "-c", "import tensorflow"])
    ours = measure("  QuantLens", compare_command(Path(sys.argv[1]), PAIR, "tflite"))
    print(f"  {peer.seconds / ours.seconds:.2f} times the peer's speed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
