"""A document as one INI file that depends on no other file, clock or environment."""

from nmexp.config.document import CLASS, PYTHON_PATH, VARS, Document
from nmexp.config.values import render
from nmexp.config.variables import Evaluator


def dump(document: Document, evaluator: Evaluator, folders: list[str], *, settled: bool) -> str:
    """`folders` hold users' modules. `settled` says that every loose value has met its types."""
    for name in document.sections:
        evaluator.evaluate_section(name)  # Finds all that comes from outside.
    # Once flattened, a base that only lends keys would look like an unused section.
    bases = {base for section in document.sections.values() for base in section.bases}
    lenders = {name for name in document.buildable() if CLASS not in document.entries(name)} & bases
    sections: dict[str, dict[str, object]] = {VARS: {}}
    for name, section in document.sections.items():
        if name not in lenders:
            sections[name] = {key: entry.value for key, entry in section.entries.items()}
    for name, entry in evaluator.outside.items():
        # A variable that builds on its namesake in the environment is pinned whole.
        sections[VARS][name] = evaluator.values.get((VARS, name), entry.value)
    if not sections[VARS]:
        del sections[VARS]

    blocks = [f"{PYTHON_PATH}={render(folders)}\n"] if folders else []
    for name, values in sections.items():
        lines = [f"{key}={render(value, settled=settled)}\n" for key, value in values.items()]
        blocks.append(f"[{name}]\n" + "".join(lines))
    return "\n".join(blocks)
