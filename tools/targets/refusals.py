"""What a real runtime answers about a model."""

from collections.abc import Callable
from typing import Any

from isolation import Failure, isolated

WHOLE_MODEL = "the model"
Refusals = dict[str, str]  # For each node that was judged, or the whole model: why not, or "" if it is taken.


def refusal_of(work: Callable[[], Any]) -> str:
    answer = isolated(work)
    return (answer.cause or "it failed") if isinstance(answer, Failure) else ""
