"""Runs both models of a folder on its inputs, importing no more than that takes."""

import sys

import numpy as np
import onnxruntime

folder = sys.argv[1]
inputs = dict(np.load(f"{folder}/inputs.npz"))
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for model in ("float", "int8"):
    session = onnxruntime.InferenceSession(f"{folder}/{model}.onnx", options)
    for rows in zip(*inputs.values(), strict=True):
        session.run(None, {name: row[None] for name, row in zip(inputs, rows, strict=True)})
