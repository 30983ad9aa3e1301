"""Check that the product's includes follow the direction of its libraries.

A file may include the headers of its own target and of those that it links, however indirectly. CMake
writes the targets to build/layers.txt. Some other projects' headers must stay in, or out of, one folder.
"""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from compile_commands import BUILD, ROOT

PRODUCT = ("core", "views", "app")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)[>"]', re.MULTILINE)
SCHEMA_HEADER = re.compile(r"^(google/protobuf|flatbuffers|onnx)/|(\.pb|_generated)\.h$")
SCHEMA_FOLDER = ROOT / "core/formats"
WITHOUT_WIDGETS = ROOT / "core"


@dataclass(frozen=True)
class Layer:
    name: str
    folder: Path
    links: tuple[str, ...]


@dataclass(frozen=True)
class Include:
    line: int
    text: str
    file: Path | None  # None for another project's header.


def read_layers() -> dict[str, Layer]:
    layers = {}
    for line in (BUILD / "layers.txt").read_text().splitlines():
        name, folder, *links = line.split(";")
        layers[name] = Layer(name, ROOT / folder, tuple(links))
    return layers


def widget_headers() -> set[str]:
    folders = [Path(name) for name in (BUILD / "qt_widgets_folders.txt").read_text().strip().split(";")]
    names = {file.name for folder in folders if folder.name == "QtWidgets" for file in folder.iterdir()}
    assert "QWidget" in names, f"Qt Widgets are not in {folders}"
    return names


@cache
def includes_of(file: Path) -> list[Include]:
    source = file.read_text()
    includes = []
    for match in INCLUDE.finditer(source):
        places = (Path(os.path.normpath(folder / match[1])) for folder in (file.parent, ROOT))
        own = next((place for place in places if place.is_file() and place.is_relative_to(ROOT)), None)
        includes.append(Include(source.count("\n", 0, match.start()) + 1, match[1], own))
    return includes


def brings_schema(include: Include, seen: set[Path]) -> bool:
    """Whether it is a protobuf or flatbuffer header, or one of the readers' that includes such a header."""
    if include.file is None:
        return SCHEMA_HEADER.search(include.text) is not None
    if include.file in seen or not include.file.is_relative_to(SCHEMA_FOLDER):
        return False
    seen.add(include.file)
    return any(brings_schema(inner, seen) for inner in includes_of(include.file))


class Rules:
    def __init__(self) -> None:
        self.layers = read_layers()
        self.widgets = widget_headers()

    def layer_of(self, file: Path) -> Layer | None:
        return next((layer for layer in self.layers.values() if file.is_relative_to(layer.folder)), None)

    def reach_of(self, layer: Layer) -> set[Layer]:
        """Itself and all that it links."""
        reached, pending = set(), [layer]
        while pending:
            if (each := pending.pop()) not in reached:
                reached.add(each)
                pending += [self.layers[name] for name in each.links if name in self.layers]
        return reached

    def circles(self) -> Iterator[str]:
        """CMake lets static libraries link each other, which would leave no direction."""
        for layer in self.layers.values():
            for name in layer.links:
                if name in self.layers and layer in self.reach_of(self.layers[name]):
                    yield f"{layer.name} links {name}, which leads back to it"

    def faults_in(self, file: Path) -> Iterator[str]:
        layer = self.layer_of(file)
        if layer is None:
            yield f"{file.relative_to(ROOT)}: belongs to no target"
            return
        reach = self.reach_of(layer)
        for include in includes_of(file):
            place = f"{file.relative_to(ROOT)}:{include.line}: {include.text}"
            if include.file is not None and self.layer_of(include.file) not in reach:
                yield f"{place} is of no library that {layer.name} uses"
            if not file.is_relative_to(SCHEMA_FOLDER) and brings_schema(include, set()):
                yield f"{place} brings protobuf or flatbuffer types out of core/formats"
            is_widget = include.file is None and Path(include.text).name in self.widgets
            if is_widget and file.is_relative_to(WITHOUT_WIDGETS):
                yield f"{place} brings Qt Widgets into core"


def main() -> int:
    rules = Rules()
    files = sorted(
        file for top in PRODUCT for file in (ROOT / top).rglob("*") if file.suffix in (".cpp", ".h")
    )
    faults = [*rules.circles(), *(fault for file in files for fault in rules.faults_in(file))]
    print(*faults, f"layering: {len(faults)} faults in {len(files)} files", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
