"""What the build compiles, and how."""

import json
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def commands() -> dict[Path, list[str]]:
    """The compiler and its flags, by translation unit."""
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        found[Path(entry["file"])] = words[: words.index("-o")]
    return found


def sources_of(unit: Path) -> list[Path]:
    """The sources of a batch, or else the unit itself."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]
