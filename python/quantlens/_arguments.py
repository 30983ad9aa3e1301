"""Turns keywords into a command line."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._files import Model, file_of_classes, file_of_inputs, file_of_labels, file_of_model

_FILES = {"inputs": file_of_inputs, "labels": file_of_labels, "classes": file_of_classes}
_TAKE_ONE_LIST = {"mean", "std"}


def arguments_for(
    reference: Model, quantized: Model | None, options: dict[str, Any], folder: Path
) -> list[str]:
    """What is not a file yet is written into `folder`."""
    models = {"reference": reference, "quantized": quantized}
    paths = [
        os.fspath(file_of_model(model, folder / name)) for name, model in models.items() if model is not None
    ]
    arguments = [os.path.join(".", path) if path.startswith("-") else path for path in paths]
    for key, value in options.items():
        option = "--" + key.replace("_", "-")
        if value is True:
            arguments.append(option)
        elif value is not None and value is not False:
            given = _FILES[key](value, folder / key) if key in _FILES else value
            arguments += [f"{option}={text}" for text in _texts_of(key, given)]
    return arguments


def _texts_of(key: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [json.dumps(value)] if key == "fix" else [f"{name}={number}" for name, number in value.items()]
    if isinstance(value, (list, tuple)):
        texts = [text for item in value for text in _texts_of(key, item)]
        return [",".join(texts)] if key in _TAKE_ONE_LIST else texts
    return [os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
