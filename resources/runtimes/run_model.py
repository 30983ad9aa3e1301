"""Runs a model in ONNX Runtime or LiteRT for QuantLens, which starts this in the user's own Python.

job.json, the inputs, the tensors and answer.json all lie beside this file.
It needs only Python 3.8, NumPy and the runtime.
"""

from __future__ import annotations

import importlib
import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
STEP_MARK = "\x06"
TIMED_SECONDS = 0.3


class MissingPackageError(Exception):
    pass


def load(package: str, *modules: str) -> Any:
    """The first of the modules that is installed."""
    for name in modules:
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if (error.name or "").split(".")[0] != name.split(".")[0]:
                raise
    raise MissingPackageError(package)


def protobuf_field(number: int, content: bytes) -> bytes:
    head = bytearray([number << 3 | 2])
    length = len(content)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes(head) + bytes([length]) + content


class OnnxRuntime:
    @staticmethod
    def module() -> Any:
        return load("onnxruntime", "onnxruntime")

    @classmethod
    def version(cls) -> str:
        return str(cls.module().__version__)

    def __init__(self, job: dict[str, Any], asked: Sequence[str] = (), saves: bool = False) -> None:
        ort = self.module()
        self.job = job
        self.asked = list(asked)
        level = job["optimization"] or "all"
        path = job["model"]
        optimized = FOLDER / "optimized.onnx"
        options = ort.SessionOptions()
        if saves:
            # The last level only changes layouts, into operators that suit one processor.
            level = "extended" if level == "all" else level
            options.optimized_model_filepath = str(optimized)
            options.add_session_config_entry(
                "session.optimized_model_external_initializers_file_name", "optimized.data"
            )
        if asked:
            # A second graph field is merged into the first, so appending one declares more outputs.
            added = dict.fromkeys(name for name in asked if name not in job["outputs"])
            with optimized.open("ab") as file:
                file.write(
                    protobuf_field(
                        7, b"".join(protobuf_field(12, protobuf_field(1, name.encode())) for name in added)
                    )
                )
            level, path = "none", str(optimized)
        name = "ORT_DISABLE_ALL" if level == "none" else "ORT_ENABLE_" + level.upper()
        options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, name)
        available = ort.get_available_providers()
        wanted = job["provider"] or "CPU"
        provider = next(
            (
                each
                for each in available
                if each.lower() in (wanted.lower(), wanted.lower() + "executionprovider")
            ),
            None,
        )
        if provider is None:
            raise ValueError(f"it has no provider {wanted}, only {', '.join(available)}")
        self.session = ort.InferenceSession(path, options, providers=[provider])
        # It would fall back to the processor without a word.
        if provider not in self.session.get_providers():
            raise ValueError(f"{provider} could not be loaded")
        self.session.disable_fallback()
        self.setting = f"{provider}, optimization {level}"

    def run(self, inputs: list[Any]) -> dict[str, Any]:
        names = list(dict.fromkeys(self.job["outputs"] + self.asked))
        return dict(zip(names, self.session.run(names, dict(zip(self.job["inputs"], inputs)))))

    def prepared(self, inputs: list[Any]) -> Callable[[], object]:
        return lambda: self.run(inputs)


class LiteRt:
    @staticmethod
    def module() -> Any:
        return load(
            "ai-edge-litert",
            "ai_edge_litert.interpreter",
            "tflite_runtime.interpreter",
            "tensorflow.lite.python.interpreter",
        )

    @classmethod
    def version(cls) -> str:
        return str(importlib.import_module(cls.module().__name__.split(".")[0]).__version__)

    def __init__(self, job: dict[str, Any], asked: Sequence[str] = ()) -> None:
        self.job = job
        self.asked = list(asked)
        self.setting = "delegate " + (job["delegate"] or "xnnpack")
        self.open()

    def open(self) -> None:
        lite = self.module()
        kinds = lite.OpResolverType
        delegate = self.job["delegate"] or "xnnpack"
        resolvers = {
            "xnnpack": kinds.AUTO,
            "none": kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            "reference": kinds.BUILTIN_REF,
        }
        self.interpreter = lite.Interpreter(
            model_path=self.job["model"],
            experimental_op_resolver_type=resolvers.get(delegate, kinds.AUTO),
            experimental_delegates=None if delegate in resolvers else [lite.load_delegate(delegate)],
            experimental_preserve_all_tensors=bool(self.asked),
        )
        self.runner: Any = (
            self.interpreter.get_signature_runner(self.job["signature"]) if self.job["signature"] else None
        )
        if self.runner is None:
            self.interpreter.allocate_tensors()
        # Old versions take no subgraph.
        self.place = (self.runner._subgraph_index,) if self.runner else ()
        self.tensors: dict[str, Any] = {}
        for tensor in self.interpreter.get_tensor_details(*self.place):
            self.tensors.setdefault(tensor["name"], tensor)
            self.tensors[f"{tensor['name']}#{tensor['index']}"] = tensor

    def prepared(self, inputs: list[Any]) -> Callable[[], object]:
        given = {self.tensors[name]["index"]: values for name, values in zip(self.job["inputs"], inputs)}
        if self.runner:
            arguments = {
                key: given[tensor["index"]] for key, tensor in self.runner.get_input_details().items()
            }
            return lambda: self.runner(**arguments)
        resized = [
            each
            for each in self.interpreter.get_input_details()
            if tuple(each["shape"]) != given[each["index"]].shape
        ]
        for tensor in resized:
            self.interpreter.resize_tensor_input(tensor["index"], given[tensor["index"]].shape)
        if resized:
            self.interpreter.allocate_tensors()
        self.interpreter.reset_all_variables()

        def invoke() -> None:
            for index, values in given.items():
                self.interpreter.set_tensor(index, values)
            self.interpreter.invoke()

        return invoke

    def run(self, inputs: list[Any]) -> dict[str, Any]:
        # Each sample starts from the first state, as in QuantLens.
        if self.job["stateful"]:
            self.open()
        self.prepared(inputs)()
        results = {}
        for name in self.job["outputs"] + self.asked:
            try:
                results[name] = self.interpreter.get_tensor(self.tensors[name]["index"], *self.place)
            except ValueError:  # A delegate keeps this one to itself.
                if name in self.job["outputs"]:
                    raise
        return results


RUNTIMES: dict[str, type[OnnxRuntime | LiteRt]] = {"onnxruntime": OnnxRuntime, "litert": LiteRt}


def installed() -> dict[str, str]:
    versions = {}
    for key, runtime in RUNTIMES.items():
        try:
            versions[key] = runtime.version()
        except MissingPackageError:
            continue
    return versions


def report_step() -> None:
    print(STEP_MARK, end="", flush=True)


def milliseconds_of(call: Callable[[], object]) -> float:
    call()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < TIMED_SECONDS and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def carry_out(job: dict[str, Any]) -> dict[str, Any]:
    if job["stage"] == "list":
        return installed()
    runtime = RUNTIMES[job["runtime"]]
    version = runtime.version()
    numpy = load("numpy", "numpy")

    def inputs_of(sample: int) -> list[Any]:
        return [
            numpy.load(FOLDER / f"{job['side']}-{sample}-{index}.npy") for index in range(len(job["inputs"]))
        ]

    def save(kind: str, sample: int, names: list[str], results: dict[str, Any]) -> None:
        for index, name in enumerate(names):
            if name in results:
                numpy.save(FOLDER / f"{kind}-{sample}-{index}.npy", results[name])

    def gives_same_outputs(sample: int, results: dict[str, Any]) -> bool:
        for index, name in enumerate(job["outputs"]):
            before = numpy.load(FOLDER / f"output-{sample}-{index}.npy").astype(float)
            room = 1e-4 * numpy.abs(before[numpy.isfinite(before)]).max(initial=0)
            if before.shape != results[name].shape or not numpy.allclose(
                before, results[name], 0, room, equal_nan=True
            ):
                return False
        return True

    if job["stage"] == "optimize":
        OnnxRuntime(job, saves=True)
        return {}
    if job["stage"] == "inner":
        model = runtime(job, job["asked"])
        faithful = []
        for sample in job["samples"]:
            results = model.run(inputs_of(sample))
            if gives_same_outputs(sample, results):
                save("inner", sample, job["asked"], results)
                faithful.append(sample)
            report_step()
        return {"samples": faithful}
    model = runtime(job)
    for sample in job["samples"] if job["stage"] == "outputs" else []:
        save("output", sample, job["outputs"], model.run(inputs_of(sample)))
        report_step()
    return {
        "version": f"{version}, {model.setting}",
        "milliseconds": milliseconds_of(model.prepared(inputs_of(job["samples"][0]))),
    }


def main() -> None:
    try:
        answer = carry_out(json.loads((FOLDER / "job.json").read_text(encoding="utf-8")))
    except MissingPackageError as error:
        answer = {"missing": str(error)}
    except Exception as error:  # Whatever the runtime says is passed on to the user.
        answer = {"error": " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")}
    (FOLDER / "answer.json").write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    main()
