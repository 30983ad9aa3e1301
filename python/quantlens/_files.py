"""Writes what Python holds as the files that the programs read. Paths pass unchanged."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._programs import QuantLensError

if TYPE_CHECKING:
    from typing import Protocol

    class ModelProto(Protocol):
        def SerializeToString(self) -> bytes: ...

    class CalibrationReader(Protocol):
        def get_next(self) -> Mapping[str, Any] | None: ...

    PathLike = str | os.PathLike[str]
    Model = PathLike | bytes | ModelProto
    Inputs = PathLike | Mapping[str, Any] | Iterable[Any] | CalibrationReader | Callable[[], Iterable[Any]]
else:
    PathLike = Model = Inputs = Any


def _is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__")


def _array_of(value: Any) -> Any:
    import numpy  # Only those who pass arrays need it.

    return numpy.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def file_of_model(model: Any, stem: Path) -> PathLike:
    if _is_path(model):
        return os.fspath(model)
    content = model.SerializeToString() if hasattr(model, "SerializeToString") else model
    if not isinstance(content, (bytes, bytearray, memoryview)):
        raise TypeError(
            f"the {stem.name} model must be a path, bytes or a ModelProto, not {type(model).__name__}"
        )
    stem.write_bytes(content)
    return stem


def file_of_inputs(inputs: Any, stem: Path) -> PathLike:
    if _is_path(inputs):
        return os.fspath(inputs)
    if isinstance(inputs, Mapping) or _is_array(inputs):
        return _write_arrays(inputs, stem)
    stem.mkdir()
    written = [_write_arrays(feed, stem / str(index)) for index, feed in enumerate(_feeds_of(inputs))]
    if not written:
        raise QuantLensError(
            "the inputs gave no sample. A reader or an iterator that was used before is empty"
        )
    return stem


def _feeds_of(inputs: Any) -> Iterator[Any]:
    if not hasattr(inputs, "get_next"):
        yield from inputs() if callable(inputs) else inputs
        return
    # Quantizing has used the reader up, and may want it again.
    rewind = getattr(inputs, "rewind", lambda: None)
    rewind()
    while feed := inputs.get_next():
        yield feed
    rewind()


def _write_arrays(feed: Any, stem: Path) -> Path:
    """One array, or one for each input: by name, or in the model's order."""
    import numpy

    if _is_array(feed):
        numpy.save(stem.with_suffix(".npy"), _array_of(feed), allow_pickle=False)
        return stem.with_suffix(".npy")
    if not isinstance(feed, (Mapping, list, tuple)):
        raise TypeError(
            f"a sample must be an array, or a dictionary or list of them, not {type(feed).__name__}"
        )
    named = feed if isinstance(feed, Mapping) else {f"arr_{index}": each for index, each in enumerate(feed)}
    # numpy.savez() would take an input called "file" for its own argument.
    with zipfile.ZipFile(stem.with_suffix(".npz"), "w") as archive:
        for name, values in named.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                numpy.save(entry, _array_of(values), allow_pickle=False)
    return stem.with_suffix(".npz")


def file_of_labels(labels: Any, stem: Path) -> PathLike:
    if _is_path(labels):
        return os.fspath(labels)
    path = stem.with_suffix(".json")
    listed = labels if isinstance(labels, Mapping) or _is_array(labels) else list(labels)
    path.write_text(json.dumps(listed, default=lambda value: _array_of(value).tolist()), encoding="utf-8")
    return path


def file_of_classes(classes: Any, stem: Path) -> PathLike:
    if _is_path(classes):
        return os.fspath(classes)
    path = stem.with_suffix(".txt")
    path.write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    return path
