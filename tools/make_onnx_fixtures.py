"""Writes tests/fixtures/onnx: models of seeded random cases, and what ONNX Runtime makes of them.

Run it with `$(./dev python onnx)/python tools/make_onnx_fixtures.py`. NAME.npz holds the inputs and
the outputs of NAME.onnx, whose metadata holds each output's tolerance.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx_cases_gpu as gpu
import onnx_cases_runtime as runtime
import onnx_cases_standard as standard
import onnxruntime
from onnx_cases import Cases

OPSETS = {
    standard.opset_7: 7,
    standard.opset_10: 10,
    standard.layers: 17,
    standard.recurrent: 14,
    standard.control_flow: 16,
    standard.functions: 18,
    runtime.linear_family: 17,
    runtime.products: 17,
    runtime.dynamic_chains: 17,
    runtime.blocked: 21,
    runtime.fused_layers: 17,
    runtime.attention: 17,
    runtime.grouped_attention: 17,
    gpu.gpu_fusions: 21,
    gpu.ordered: 21,
}


def write(cases: Cases, path: Path) -> None:
    model = cases.model(for_oracle=True).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    outputs = onnxruntime.InferenceSession(model, options).run(list(cases.tolerances), cases.inputs)
    path.with_suffix(".onnx").write_bytes(cases.model().SerializeToString())
    np.savez_compressed(
        path.with_suffix(".npz"), **cases.inputs, **dict(zip(cases.tolerances, outputs, strict=True))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent.parent / "tests/fixtures/onnx")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for add_cases, opset in OPSETS.items():
        cases = Cases(opset, arguments.seed)
        add_cases(cases)
        write(cases, arguments.folder / add_cases.__name__)


if __name__ == "__main__":
    main()
