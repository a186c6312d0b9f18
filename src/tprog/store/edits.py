"""A `program.py` as the source of its program: a run's, which may have been edited, or one on its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path

from tprog.emit.editing import changes, parse_python
from tprog.emit.parsing.file import File
from tprog.emit.scope import usually_sees_start
from tprog.errors import TprogError
from tprog.program import Program
from tprog.store.atomic import write_atomically
from tprog.store.claims import as_edited
from tprog.store.migrations import as_first_stored, earlier_frame, earlier_logic, ordering_as_text
from tprog.store.program_json import with_tokenizer


@dataclass(frozen=True)
class Edit:
    stored: Program
    program: Program  # which claims nothing
    changes: list[str]  # such as `changed rank`


def read_edit(path: Path, stored: Program, is_changed: bool) -> Edit | None:
    """None if the file states the stored program. `is_changed` says that its bytes are known to have changed."""
    if (logic := earlier_logic(text := _text_of(path))) is None:
        found = changes(stored, parsed := parse_python(text, path))
    else:
        orders_as_text = "def by_value(" not in text
        first = as_first_stored(stored) if orders_as_text else stored
        parsed = File(logic, path).program((earlier_frame(first), usually_sees_start(first)))
        if stored.layout.answer == "last":  # which `finish` meant too
            parsed = replace(parsed, layout=replace(parsed.layout, answer="last"))
        found = changes(first, parsed) or ["changed comments, or an earlier prelude that is not read"] * is_changed
        parsed = ordering_as_text(parsed) if orders_as_text else parsed
    return Edit(stored, with_tokenizer(as_edited(parsed, stored.checked), path), found) if found else None


def read_alone(path: Path) -> Program:
    """The program of a file that has no run beside it, and so makes no claim."""
    if earlier_logic(text := _text_of(path)) is not None:
        raise TprogError(f"{path} is from an earlier tprog, and lacks its settings. Name its run's folder instead.")
    if "def run(" not in text or "tprog.rasp" in text:
        raise TprogError(f"{path} is no program.py. If it holds RASP, name the expression or program, as {path}:NAME.")
    return with_tokenizer(parse_python(text, path), path)


def rewrite(path: Path, change: Callable[[str], str]) -> bool:
    """Changes the file's text, and keeps its line endings. Says whether the text is another."""
    if (new := change(text := _text_of(path))) != text:
        write_atomically(path.resolve(), new.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else new)
    return new != text


def _text_of(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except OSError as error:
        raise TprogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (SyntaxError, UnicodeDecodeError) as error:
        raise TprogError(f"{path} is not UTF-8 text. Save it as that.") from error
