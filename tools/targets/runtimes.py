"""The targets that can be run, and the answers that they gave."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, metadata
from pathlib import Path

from isolation import Failure
from refusals import Refusals


@dataclass(frozen=True)
class Runtime:
    suffix: str
    package: str
    module: str  # Imported only when needed, since a small process is quicker to fork.
    function: str
    swept: bool = True  # Otherwise it is held only against the given models.

    @cached_property
    def version(self) -> str:
        return metadata.version(self.package)

    @cached_property
    def fingerprint(self) -> str:
        source = Path(__file__).with_name(self.module + ".py").read_bytes()
        return f"{self.function}-{self.version}-{hashlib.sha256(source).hexdigest()[:12]}"

    def ask(self, path: Path, cache: Path) -> Refusals | Failure:
        """Compiling is slow, so an answer is kept for while the model, the version and the question stay."""
        kept = cache / self.fingerprint / hashlib.sha256(path.read_bytes()).hexdigest()
        if kept.exists():
            return json.loads(kept.read_text())
        answer = getattr(import_module(self.module), self.function)(path)
        if not isinstance(answer, Failure):
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(answer))
        return answer


RUNTIMES = {
    "ort-cpu": Runtime(".onnx", "onnxruntime", "ask_onnx_runtime", "ask_cpu"),
    "ort-qnn": Runtime(".onnx", "onnxruntime-qnn", "ask_onnx_runtime", "ask_qnn"),
    "litert": Runtime(".tflite", "ai-edge-litert", "ask_tflite", "ask_litert"),
    "tflite-micro": Runtime(".tflite", "tflite-micro", "ask_tflite", "ask_micro"),
    "ethos-u": Runtime(".tflite", "ethos-u-vela", "ask_tflite", "ask_vela"),
    "aidge-import": Runtime(".onnx", "aidge-onnx", "ask_aidge", "ask_import", swept=False),
    "aidge-export-cpp": Runtime(".onnx", "aidge-export-cpp", "ask_aidge", "ask_export", swept=False),
}
