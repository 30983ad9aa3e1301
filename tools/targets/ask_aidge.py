"""Asks Aidge's importer and C++ export what they take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import aidge_core
import aidge_onnx
import onnx
from aidge_export_cpp import ExportLibCpp
from isolation import Failure, isolated
from refusals import Refusals


def ask_aidge(path: Path, accepts: Callable[[Any], bool]) -> Refusals | Failure:
    def work() -> Refusals:
        model = onnx.load(path)
        labels = {}
        for index, node in enumerate(model.graph.node):
            if node.op_type != "Constant":
                labels[f"node{index}"] = node.name or node.output[0]
            node.name = f"node{index}"  # Aidge would rewrite the file's own names.
        refusals = {}
        for node in aidge_onnx.onnx_import.convert_onnx_to_aidge(model).get_nodes():
            if node.name() in labels:
                generic = isinstance(node.get_operator(), aidge_core.GenericOperatorOp)
                refusals[labels[node.name()]] = "generic" if generic else "" if accepts(node) else "no kernel"
        return refusals

    return isolated(work)


def ask_import(path: Path) -> Refusals | Failure:
    return ask_aidge(path, lambda _node: True)


def ask_export(path: Path) -> Refusals | Failure:
    """Asks the export's registry for each node, as export() does before it stops at the first miss."""

    def has_kernel(node: Any) -> bool:
        try:
            node.get_operator().set_backend(ExportLibCpp._name)
        except (RuntimeError, ValueError):
            return False
        return node.type() in ExportLibCpp._export_node_registry

    return ask_aidge(path, has_kernel)
