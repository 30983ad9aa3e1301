"""Asks LiteRT, TensorFlow Lite Micro and Vela what they take."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as tflite
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ethosu.vela import vela
from isolation import Failure, isolated
from refusals import WHOLE_MODEL, Refusals, refusal_of
from tflite_micro.python.tflite_micro import runtime as micro


def read_tflite(path: Path) -> Any:
    return tflite.ModelT.InitFromPackedBuf(bytearray(path.read_bytes()), 0)


def label_of(graph: Any, operator: Any) -> str:
    return WHOLE_MODEL if len(graph.operators) == 1 else graph.tensors[operator.outputs[0]].name.decode()


def ask_vela(path: Path) -> Refusals | Failure:
    def work(folder: str) -> Refusals:
        if vela.main([str(path), "--accelerator-config", "ethos-u55-128", "--output-dir", folder]):
            raise RuntimeError("Vela failed")
        compiled = read_tflite(Path(folder) / f"{path.stem}_vela.tflite")
        on_cpu = {
            compiled.subgraphs[0].tensors[operator.outputs[0]].name
            for operator in compiled.subgraphs[0].operators or []
            if compiled.operatorCodes[operator.opcodeIndex].customCode != b"ethos-u"
        }
        return {
            label_of(graph, operator): "left to the CPU" * (graph.tensors[operator.outputs[0]].name in on_cpu)
            for operator in graph.operators
        }

    graph = read_tflite(path).subgraphs[0]
    with tempfile.TemporaryDirectory() as folder:
        answer = isolated(lambda: work(folder))
    return (
        {WHOLE_MODEL: answer.cause} if isinstance(answer, Failure) and len(graph.operators) == 1 else answer
    )


def feed_for(model: Any, tensor: int, details: Any) -> Any:
    """Values that are valid as divisors and indices, unless a probe says which to take."""
    described = model.subgraphs[0].tensors[tensor]
    if given := re.fullmatch(rb"fed from (\d+)", described.name):
        return np.frombuffer(bytes(model.buffers[int(given[1])].data), details["dtype"]).reshape(
            details["shape"]
        )
    coded = described.quantization is not None and described.quantization.zeroPoint is not None
    return np.full(details["shape"], described.quantization.zeroPoint[0] + 20 if coded else 1).astype(
        details["dtype"]
    )


def ask_each_alone(path: Path, run: Callable[[Any, bytes], None]) -> Refusals:
    """An interpreter stops at the first miss, so each operator runs as a model of its own."""
    model = read_tflite(path)
    graph = model.subgraphs[0]

    def run_alone(operator: Any) -> bool:
        tensors = {i: graph.tensors[i] for i in operator.inputs if i >= 0 and not graph.tensors[i].isVariable}
        buffers = {i: model.buffers[tensor.buffer].data for i, tensor in tensors.items()}
        graph.inputs = [i for i, data in buffers.items() if data is None or not len(data)]
        graph.outputs, graph.operators, model.signatureDefs = operator.outputs, [operator], None
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        run(model, bytes(builder.Output()))
        return True

    return {label_of(graph, op): refusal_of(lambda op=op: run_alone(op)) for op in graph.operators}  # type: ignore[misc]


def run_micro(model: Any, content: bytes) -> None:
    interpreter = micro.Interpreter.from_bytes(content, arena_size=16 << 20)
    for index, tensor in enumerate(model.subgraphs[0].inputs):
        interpreter.set_input(feed_for(model, tensor, interpreter.get_input_details(index)), index)
    interpreter.invoke()  # Many types are checked only now.


def run_litert(model: Any, content: bytes) -> None:
    # XNNPACK cannot set up a graph of constants alone, which no real model is.
    resolver = (
        OpResolverType.AUTO if model.subgraphs[0].inputs else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter = Interpreter(model_content=content, num_threads=1, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        interpreter.set_tensor(details["index"], feed_for(model, details["index"], details))
    interpreter.invoke()


def ask_micro(path: Path) -> Refusals:
    return ask_each_alone(path, run_micro)


def ask_litert(path: Path) -> Refusals:
    return ask_each_alone(path, run_litert)
