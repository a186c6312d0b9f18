"""The code with which a learned `program.py` says that an input is unlike those checked, or that it was edited."""

from tprog.emit.text import collection, literal
from tprog.program import Program
from tprog.program.checked import EDITED, UNSEEN_TOKEN, Checked
from tprog.store.checksum import CHECKSUM_HEADING, source_checksum


def input_notes(program: Program) -> list[str]:
    """Lines for the prelude's `start`, which has read the `tokens`."""
    if (checked := program.checked) is None:
        return []
    is_outside = f"not {checked.shortest} <= len(tokens) <= {checked.longest}"
    lines = [f"if {'' if checked.leaves_empty_open else 'tokens and '}{is_outside}:", _note(checked.length_note)]
    if checked.edited:
        lines.insert(0, _note(EDITED).strip())
    if checked.tokens is None:
        return lines
    if program.vocabulary is None:
        lines += ["if not KNOWN.issuperset(map(str, tokens)):", _note(UNSEEN_TOKEN)]
    elif unseen := [literal(token) for token in program.vocabulary if token not in checked.tokens]:
        lines += [*collection("if not {", unseen, "}.isdisjoint(tokens):", 1), _note(UNSEEN_TOKEN)]
    return lines


def edit_note(checked: Checked | None, text: str) -> list[str]:
    """The lines that check the file, whether it is run or imported. `text` is all that stands above them."""
    if checked is None:
        return []
    above = f'Path(__file__).read_bytes().rpartition(b"\\n{CHECKSUM_HEADING}")[0]'
    return [
        f"{CHECKSUM_HEADING} = {source_checksum(text.encode())}  # of the file up to here, whatever its spacing",
        'if globals().get("__file__") == run.__code__.co_filename and Path(__file__).is_file():',
        f'    if zlib.crc32(b"".join({above}.split())) != {CHECKSUM_HEADING}:',
        f"    {_note(EDITED)}",
        "",
    ]


def _note(message: str) -> str:
    return f"    note({literal(message)})"
