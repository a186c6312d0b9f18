"""The code with which a learned `program.py` says that an input is unlike those checked, or that it was edited."""

from tprog.emit.text import collection, literal
from tprog.program.checked import EDITED, UNSEEN_TOKEN, Checked
from tprog.program.values import sort_key
from tprog.store.claims import source_checksum


def input_notes(checked: Checked | None) -> list[str]:
    """Lines for the prelude's `start`, which has read the `tokens`."""
    if checked is None:
        return []
    lines = [f"if tokens and not {checked.shortest} <= len(tokens) <= {checked.longest}:", _note(checked.length_note)]
    if checked.edited:
        lines.insert(0, _note(EDITED).strip())
    if checked.unseen:
        unseen = [literal(token) for token in sorted(checked.unseen, key=sort_key)]
        lines += [*collection("if not {", unseen, "}.isdisjoint(tokens):", 1), _note(UNSEEN_TOKEN)]
    return lines


def edit_note(checked: Checked | None, text: str) -> list[str]:
    """The call that checks the file, whether it is run or imported. `text` is all that stands above it."""
    if checked is None:
        return []
    return ["note_edits(", f"    {source_checksum(text.encode())},", f"    {literal(EDITED)},", ")", ""]


def _note(message: str) -> str:
    return f"    note({literal(message)})"
