"""Runs native code that may abort, hang or chatter, in a silent process of its own."""

import os
import pickle
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")
SECONDS = 300


@dataclass(frozen=True)
class Failure:
    cause: str


def isolated(work: Callable[[], Result]) -> Result | Failure:
    receiver, sender = os.pipe()
    log = os.memfd_create("log")
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(SECONDS)
            for stream in (1, 2):
                os.dup2(log, stream)
            with open(sender, "wb") as pipe:
                pickle.dump(work(), pipe)
        except Exception as error:
            os.write(log, str(error).encode())
        finally:
            os._exit(0)
    os.close(sender)
    with open(receiver, "rb") as pipe, open(log, "rb") as printed:
        answer = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if answer:
            return pickle.loads(answer)
        printed.seek(0)
        cause = " ".join(printed.read().decode(errors="replace").split())[-400:]
        return Failure(f"{cause} (signal {-status})" if status else cause)
