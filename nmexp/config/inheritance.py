"""`extends=`, for a whole file and for a section."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nmexp.config.catalog import Resolve
from nmexp.config.document import (
    CLASS,
    EXTENDS,
    MAIN,
    PYTHON_PATH,
    VARS,
    Document,
    Entry,
    Section,
)
from nmexp.config.limits import MAX_DEPTH, MAX_KEYS
from nmexp.config.mistakes import COMMAND_LINE, ConfigError, Invalid, describe_cycle
from nmexp.config.scanner import TOP, scan
from nmexp.config.signatures import signature_of, target_of
from nmexp.config.values import Broken, Field, Loose, Reference, Template, Variable, parsed
from nmexp.config.variables import Evaluator
from nmexp.errors import suggest


def read_with_bases(path: Path, children: tuple[Path, ...] = ()) -> Document:
    """A file laid over the chain of files that it extends."""
    document = scan(path)
    top = document.sections.pop(TOP).entries
    document.folders = [path.parent, *_python_path(top.get(PYTHON_PATH), path, document)]
    extends = top.get(EXTENDS) or _pop_base_file(document)
    if extends is None:
        return document
    chain = (*children, path)
    try:
        base = _base_path(extends.value, chain)
    except Invalid as error:
        # Without its base, nearly everything else in the file would look wrong.
        seen = [mistake for section in document.sections.values() for mistake in section.mistakes]
        raise ConfigError(error.mistakes(extends.place) + document.mistakes + seen) from None
    document.output_suffix = f"-{path.stem}"
    return document.over(read_with_bases(base, chain))


def _python_path(entry: Entry | None, path: Path, document: Document) -> list[Path]:
    if entry is None or isinstance(entry.value, Broken):
        return []
    if isinstance(entry.value, list) and all(isinstance(item, str) for item in entry.value):
        return [path.parent / folder for folder in entry.value]
    document.mistakes.append(entry.place.mistake('expected folders, as ["code"].'))
    return []


def _pop_base_file(document: Document) -> Entry | None:
    entry = document.entries(MAIN).get(EXTENDS)
    if entry is None or _section_named(entry.value) in document.sections:
        return None
    return None if isinstance(entry.value, Reference) else document.entries(MAIN).pop(EXTENDS)


def _base_path(name: object, chain: tuple[Path, ...]) -> Path:
    if isinstance(name, Broken):
        raise Invalid(name.mistake)
    if not isinstance(name, str):
        raise Invalid('expected a file name without variables, as "base.ini".')
    base = chain[-1].parent / name
    if not os.path.isfile(base):  # noqa: PTH113 (`Path.is_file` raises for an overlong name)
        neighbours = (file.name for file in chain[-1].parent.glob("*.ini") if file != chain[-1])
        raise Invalid(f"there is no file {base}.{suggest(name, neighbours)}")
    for child in chain:
        if base.samefile(child):
            cycle = describe_cycle([str(file) for file in chain], str(child))
            raise Invalid(f"files extend each other in a cycle: {cycle}.")
    if len(chain) > MAX_DEPTH:
        raise Invalid(f"files extend each other more than {MAX_DEPTH} deep.")
    return base


def flatten_sections(document: Document) -> None:
    """Replace each section's `extends=` by the keys that it inherits."""
    key_count = 0
    for name in document.sections:
        section = _flatten(document, name, ())
        key_count += 1 + len(section.entries)
        if key_count > MAX_KEYS:
            cause = f"a file has at most {MAX_KEYS:,} keys, inherited ones included."
            raise ConfigError([section.place.mistake(cause)])


def _flatten(document: Document, name: str, children: tuple[str, ...]) -> Section:
    section = document.sections[name]
    if name == VARS or EXTENDS not in section.entries:
        return section
    extends = section.entries.pop(EXTENDS)
    chain = (*children, name)
    try:
        base_name = _base_section(extends.value, document, chain)
        base = _flatten(document, base_name, chain)
    except Invalid as error:
        section.mistakes += error.mistakes(extends.place)
        section.lost_its_base = True
        return section
    document.sections[name] = replace(
        section.over(base), bases=(base_name, *base.bases), lost_its_base=base.lost_its_base
    )
    return document.sections[name]


def _base_section(value: object, document: Document, chain: tuple[str, ...]) -> str:
    if isinstance(value, Broken):
        raise Invalid(value.mistake)
    name = _section_named(value)
    if name is None:
        raise Invalid("expected a section, as <other>.")
    if name not in document.sections:
        others = set(document.buildable()) - {chain[-1]}
        raise Invalid(f"there is no section [{name}].{suggest(name, others)}")
    if name in chain:
        raise Invalid(f"sections extend each other in a cycle: {describe_cycle(chain, name)}.")
    if len(chain) + len(document.sections[name].bases) > MAX_DEPTH:
        raise Invalid(f"sections extend each other more than {MAX_DEPTH} deep.")
    return name


def _section_named(value: object) -> str | None:
    match parsed(value):
        case Reference(name, ()) | (str() as name):
            return name
    return None


def drop_keys_of_replaced_classes(document: Document, resolve: Resolve) -> None:
    evaluator = Evaluator(document)
    for name in document.buildable():
        section = document.sections[name]
        if any(entry.for_other_class for entry in section.entries.values()):
            with suppress(Invalid):  # A bad class is reported when the section is built.
                signature = signature_of(target_of(evaluator.value(name, CLASS), resolve))
                section.entries = {
                    key: entry
                    for key, entry in section.entries.items()
                    if not entry.for_other_class or signature.takes(key)
                }


def give_output_its_suffix(document: Document) -> None:
    """Keep a child file out of its base's directory, unless the command line chose the place."""
    entry = document.entries(MAIN).get("output")
    if entry is None or not document.output_suffix:
        return
    evaluator = Evaluator(document)
    try:
        output = evaluator.value(MAIN, "output")
    except Invalid:
        return  # Reported when [main] is built.
    output = output.text if isinstance(output, Loose) else output
    used = evaluator.variables_used_by([(MAIN, "output")])
    chosen = any(document.entries(VARS)[name].place.file == COMMAND_LINE for name in used)
    if chosen or not isinstance(output, str):
        return
    parts: tuple[str | Field, ...] = (output.rstrip("/"),)
    if not output.endswith("/"):  # Only then can the variables stay in view.
        if isinstance(entry.value, Template):
            parts = entry.value.parts
        elif isinstance(entry.value, Variable):
            parts = (Field(entry.value),)
    suffixed = Template((*parts, document.output_suffix))
    document.entries(MAIN)["output"] = replace(entry, value=suffixed)
