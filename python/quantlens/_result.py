"""What a command reported."""

from __future__ import annotations

import html
import json
from pathlib import Path
from typing import Any, Dict

from ._programs import QuantLensError


class Result(Dict[str, Any]):  # Before Python 3.9, dict takes no types here.
    """The keys of the JSON report. `text` is the short answer, and `html` the report."""

    def __init__(self, figures: Path, page: Path, text: str) -> None:
        super().__init__(json.loads(figures.read_bytes()))
        self.html = page.read_text(encoding="utf-8")
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # A frame keeps its styles apart from the notebook's, but would take the notebook's address for links.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="QuantLens report" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


class GateError(QuantLensError):
    """A gate such as `min_agreement` failed. `result` has all that was measured."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result
