"""QuantLens says whether a quantized model keeps the answers, where and why it lost them, and repairs it.

These functions only drive the two programs. Any of a command's options can be given by keyword:
`min_agreement=0.95` for `--min-agreement 0.95`, `sensitivity=True` for a flag, a list for an option that
is repeated, and a dictionary for one that takes `NAME=N`.
"""

from __future__ import annotations

import tempfile
import warnings
from pathlib import Path
from typing import Any

from ._arguments import arguments_for
from ._files import Inputs, Model, PathLike
from ._programs import QuantLensError, run
from ._result import GateError, Result

__all__ = ["GateError", "QuantLensError", "Result", "compare", "repair", "show"]

_GATE_FAILED = 1
_WARNING = "warning: "


def compare(reference: Model, quantized: Model, inputs: Inputs | None = None, **options: Any) -> Result:
    """Matches, measures and diagnoses a pair. Without `inputs`, some are generated."""
    return _report("compare", reference, quantized, {"inputs": inputs, **options})


def repair(
    reference: Model,
    quantized: Model | None = None,
    inputs: Inputs | None = None,
    *,
    output: PathLike,
    **options: Any,
) -> Result:
    """Writes a quantized model that keeps the answers. Without `quantized`, it quantizes the reference."""
    return _report("repair", reference, quantized, {"inputs": inputs, "output": output, **options})


def show(
    reference: Model, quantized: Model | None = None, inputs: Inputs | None = None, **options: Any
) -> None:
    """Opens the window, and returns when it is closed."""
    with tempfile.TemporaryDirectory(prefix="quantlens-") as name:
        folder = Path(name)
        run("quantlens", arguments_for(reference, quantized, {"inputs": inputs, **options}, folder), folder)


def _report(command: str, reference: Model, quantized: Model | None, options: dict[str, Any]) -> Result:
    with tempfile.TemporaryDirectory(prefix="quantlens-") as name:
        folder = Path(name)
        reports = {kind: Path(options.get(kind) or folder / f"report.{kind}") for kind in ("json", "html")}
        arguments = arguments_for(reference, quantized, {**options, **reports}, folder)
        finished = run("quantlens-cli", [command, *arguments], folder, also_fine=_GATE_FAILED)
        result = Result(reports["json"], reports["html"], finished.stdout)
    lines = finished.stderr.splitlines()
    for line in lines:
        if line.startswith(_WARNING):
            warnings.warn(line[len(_WARNING) :], stacklevel=3)
    if finished.returncode == _GATE_FAILED:
        raise GateError("\n".join(line for line in lines if not line.startswith(_WARNING)), result)
    return result
