"""Asks ONNX Runtime's CPU and QNN providers what they take."""

import ctypes
import tempfile
from functools import cache
from pathlib import Path

import onnx
import onnxruntime
import onnxruntime_qnn
from refusals import WHOLE_MODEL, Refusals, refusal_of


def ask_cpu(path: Path) -> Refusals:
    """It has no fallback and stops at the first miss, so it answers for the whole model."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return {WHOLE_MODEL: refusal_of(lambda: bool(onnxruntime.InferenceSession(path, options)))}


@cache
def load_qnn() -> None:
    """Once, before forking: loading the compiler takes as long as compiling a small model."""
    ctypes.CDLL(onnxruntime_qnn.get_qnn_htp_path())
    ctypes.CDLL(onnxruntime_qnn.get_library_path())


def ask_qnn(path: Path) -> Refusals:
    """Compiles for the HTP, which needs no device. What is left beside the compiled partitions falls back."""

    def compile_whole(folder: str) -> bool:
        provider, compiled = "QNNExecutionProvider", Path(folder) / "compiled.onnx"
        onnxruntime.set_default_logger_severity(3)  # Warnings would bury the cause.
        onnxruntime.register_execution_provider_library(provider, onnxruntime_qnn.get_library_path())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        for key, value in {"enable": "1", "embed_mode": "1", "file_path": str(compiled)}.items():
            options.add_session_config_entry("ep.context_" + key, value)
        options.add_provider_for_devices(
            [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider],
            {
                "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
                "htp_arch": "73",
                "soc_model": "43",  # Snapdragon 8 Gen 2. For no chip in particular, much of float32 fails.
                "offload_graph_io_quantization": "0",
            },
        )
        onnxruntime.InferenceSession(path, options)
        if not compiled.exists():
            raise RuntimeError("nothing is taken")
        if left := sorted({node.op_type for node in onnx.load(compiled).graph.node} - {"EPContext"}):
            raise RuntimeError("left to the CPU: " + " ".join(left))
        return True

    load_qnn()
    with tempfile.TemporaryDirectory() as folder:
        return {WHOLE_MODEL: refusal_of(lambda: compile_whole(folder))}
