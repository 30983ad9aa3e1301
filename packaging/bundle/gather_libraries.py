"""Gives a bundle Qt's plugins, every library that they or the programs load, and the licences of those."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

NEWEST_GLIBC = (2, 28)
OF_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so\.\d")
PLUGINS = [
    *(f"platforms/libq{name}.so" for name in ("xcb", "wayland", "offscreen")),
    *(f"imageformats/libq{name}.so" for name in ("gif", "jpeg", "svg", "tiff", "webp")),
    *(f"platforminputcontexts/lib{name}platforminputcontextplugin.so" for name in ("compose", "ibus")),
    "iconengines/libqsvgicon.so",
    "platformthemes/libqxdgdesktopportal.so",
    "wayland-shell-integration/libxdg-shell.so",
    "wayland-decoration-client/libbradient.so",
]
# Their code is compiled into the programs.
WITHOUT_A_LIBRARY = {"cli11", "nlohmann_json", "flatbuffers", "fmt"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def make_portable(file: Path, bundle: Path) -> None:
    versions = re.findall(r"\bGLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", file))
    if max(((int(major), int(minor)) for major, minor in versions), default=(0, 0)) > NEWEST_GLIBC:
        sys.exit(f"{file} needs a glibc newer than {NEWEST_GLIBC}")
    output_of("strip", "--strip-unneeded", file)
    to_root = "/.." * len(file.parent.relative_to(bundle).parts)
    # Unlike RUNPATH, this comes before a user's LD_LIBRARY_PATH.
    output_of("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN{to_root}/lib", file)


def gather(prefix: Path, bundle: Path) -> set[Path]:
    """Gives the files of `prefix` that were taken."""
    taken = set()
    pending = list((bundle / "bin").iterdir())

    def take(source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        taken.update({source, source.resolve()})
        pending.append(target)

    for plugin in PLUGINS:
        take(prefix / "lib/qt6/plugins" / plugin, bundle / "plugins" / plugin)
    while pending:
        file = pending.pop()
        for name in output_of("patchelf", "--print-needed", file).split():
            if not OF_GLIBC.fullmatch(name) and not (bundle / "lib" / name).exists():
                folder = "lib/graphviz" if name.startswith("libgvplugin") else "lib"
                take(prefix / folder / name, bundle / "lib" / name)
        make_portable(file, bundle)
    return taken


def licence_folder(name: str, packages: dict[str, Any], prefix: Path) -> Path:
    """Some packages leave their texts to another of the same source."""
    if name in ("libgcc", "libgomp", "libstdcxx"):
        return prefix / "share/licenses/gcc-libs"
    holder = packages["freetype" if name.startswith("libfreetype") else name]
    return Path(holder["extracted_package_dir"]) / "info/licenses"


def add_licences(prefix: Path, bundle: Path, taken: set[Path]) -> None:
    records = [json.loads(file.read_text()) for file in sorted((prefix / "conda-meta").glob("*.json"))]
    packages = {record["name"]: record for record in records}
    lines = []
    for name, package in packages.items():
        if name in WITHOUT_A_LIBRARY or any(prefix / file in taken for file in package["files"]):
            shutil.copytree(licence_folder(name, packages, prefix), bundle / "licenses" / name)
            lines.append(f"{name} ({package['version']}), from conda-forge: {package['license']}\n")
    (bundle / "licenses/versions.txt").write_text("".join(lines))


if __name__ == "__main__":
    environment, folder = map(Path, sys.argv[1:])
    add_licences(environment, folder, gather(environment, folder))
