"""Keeps the catalogues in translations/ in step with the text in the sources.

update  adds new strings to each catalogue, untranslated, and drops those that are gone
check   fails on a missing, untranslated, fuzzy or obsolete string, or on a changed placeholder
"""

import argparse
import string
import subprocess
import sys
from pathlib import Path

import polib

ROOT = Path(__file__).resolve().parents[2]
# quantlens-cli speaks English only, so the text that is its alone is left out.
SOURCE_FOLDERS = ["core", "views", "app/gui"]
KEYWORDS = ["tr", "qtr", "trLater", "fail", "refuse", "require:2"]


def extract(keywords: list[str]) -> set[str]:
    sources = [
        str(path)
        for folder in SOURCE_FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".cpp", ".h")
    ]
    command = ["xgettext", "--language=C++", "--from-code=UTF-8", "--output=-", "--keyword"]
    command += [f"--keyword={keyword}" for keyword in keywords]
    template = subprocess.check_output(command + sources, encoding="utf-8")
    return {entry.msgid for entry in polib.pofile(template)}


def source_messages() -> set[str]:
    # xgettext takes each comma of a condition such as `shape == Shape{1, 4}` for the end of an argument.
    # Of the later literals, a sentence is the message, and a single word is a name that fills it in.
    later = {literal for position in range(3, 8) for literal in extract([f"require:{position}"])}
    return extract(KEYWORDS) | {literal for literal in later if " " in literal}


def placeholders(message: str) -> list[tuple[int, str]]:
    """Each argument's position and format spec. Raises ValueError where fmt would throw."""
    fields = [
        (name, spec or "") for _, name, spec, _ in string.Formatter().parse(message) if name is not None
    ]
    if len({name == "" for name, _ in fields}) > 1:
        raise ValueError("it mixes {} with numbered placeholders")
    return sorted({(int(name or position), spec) for position, (name, spec) in enumerate(fields)})


def fault_of(entry: polib.POEntry, messages: set[str]) -> str | None:
    if entry.obsolete or entry.msgid not in messages:
        return "obsolete"
    if entry.fuzzy:
        return "fuzzy"
    if not entry.msgstr:
        return "untranslated"
    try:
        return "placeholders differ" if placeholders(entry.msgstr) != placeholders(entry.msgid) else None
    except ValueError as error:
        return f"bad placeholder ({error})"


def faults_of(path: Path, messages: set[str]) -> list[str]:
    catalogue = polib.pofile(path, check_for_duplicates=True)
    faults = [f"{fault}: {entry.msgid!r}" for entry in catalogue if (fault := fault_of(entry, messages))]
    missing = messages - {entry.msgid for entry in catalogue}
    return faults + [f"missing: {message!r}" for message in sorted(missing)]


def update(path: Path, messages: set[str]) -> None:
    """Sorted, unwrapped and without file locations, so that a catalogue changes only when the text does."""
    catalogue = polib.pofile(path, wrapwidth=0)
    known = {entry.msgid: entry for entry in catalogue if not entry.obsolete}
    catalogue[:] = [known.get(message, polib.POEntry(msgid=message)) for message in sorted(messages)]
    catalogue.save()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["update", "check"])
    action = parser.parse_args().action
    messages = source_messages()
    faults = []
    for path in sorted((ROOT / "translations").glob("*.po")):
        if action == "update":
            update(path, messages)
        faults += [f"{path.relative_to(ROOT)}: {fault}" for fault in faults_of(path, messages)]
    for fault in faults:
        print(fault)
    if faults and action == "check":
        sys.exit("Run ./dev translations, then translate what it lists.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
