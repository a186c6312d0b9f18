"""The prelude: the helpers that a program's logic calls, and no others."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from tprog.emit.helpers import HELPERS, MAIN
from tprog.emit.notes import edit_note, input_notes
from tprog.emit.selection import RELATIONS, Shortcut, selection_helpers
from tprog.emit.text import collection, indented, literal
from tprog.program import Layout, Program
from tprog.program.inputs import token_text, unpack_item, unpack_list
from tprog.program.spelling import FEATURES, TOKENIZERS
from tprog.program.values import INTEGER_PATTERN

_IMPORTS = {
    "json": "import json",
    "operator": "import operator",
    "re": "import re",
    "sys": "import sys",
    "zlib": "import zlib",
    "literal_eval": "from ast import literal_eval",
    "suppress": "from contextlib import suppress",
    "Fraction": "from fractions import Fraction",
    "reduce": "from functools import reduce",
    "Real": "from numbers import Real",
    "Path": "from pathlib import Path",
}
_BUILTINS = """
    abs bool dict enumerate filter hasattr int isinstance len list map max min print range set sorted str sum zip
    ValueError
"""
_READERS: tuple[Callable[..., object], ...] = (token_text, unpack_list, unpack_item)
_SOURCES: dict[object, str] = {
    function: inspect.getsource(function) for function in (*FEATURES.values(), *TOKENIZERS.values(), *_READERS)
}
_MARKS, _FIXED = HELPERS.strip().split("\n\n\n")[:2], HELPERS.strip().split("\n\n\n")[2:]

RESERVED_NAMES = frozenset(
    [
        *re.findall(r"^(?:def|class) (\w+)", HELPERS, re.MULTILINE),
        *_IMPORTS,
        *_BUILTINS.split(),
        *RELATIONS.values(),
        *(f"{feature}_of" for feature in FEATURES),
        *(function.__name__ for function in (*TOKENIZERS.values(), *_READERS)),
        *(
            "START",
            "END",
            "BLANK",
            "VOCABULARY",
            "KNOWN",
            "NOTED",
            "SHORTCUTS",
            "run",
            "read",
            "start",
            "finish",
            "select",
            "select_all",
            "pool",
        ),
        *("scores", "output_classes", "output_bias", "token", "position", "key", "query"),
    ]
)


def write_prelude(program: Program, logic: str, sees_start: bool, shortcuts: Mapping[str, Shortcut]) -> list[str]:
    """The lines of every helper that `logic` needs, directly or not. `sees_start` is what `select` assumes."""
    needed = {"run_from_shell", "START", *_names(logic)[1]}
    select, table = selection_helpers(program.layout.causal, sees_start, needed, shortcuts)
    blocks = [
        *_MARKS,
        *_input_helpers(program),
        *_output_helpers(program.layout),
        *select,
        *(f"def {name}(key, query):\n    return key {symbol} query" for symbol, name in RELATIONS.items()),
        *_FIXED,
        table,
        *map(_source, _READERS),
        *(_source(feature, f"{name}_of") for name, feature in FEATURES.items()),
    ]
    if "classify" in needed:
        needed.add("by_member")
    if program.checked is not None:
        needed.add("note_edits")
    used: list[str] = []
    while used != (used := [block for block in blocks if _cached_names(block)[0] & needed]):
        needed.update(*(_cached_names(block)[1] for block in used))
    imports = dict.fromkeys(line for name, line in _IMPORTS.items() if name in needed)
    heading = "# The prelude: what the words above mean. A variable is a list with one value for each position.\n\n"
    return "\n\n\n".join([heading + "\n".join(imports), *used]).split("\n")


def write_main(program: Program, above: str) -> list[str]:
    """The file's last lines, given the text `above` them."""
    main = MAIN.format(separator=literal("" if program.tokenizer == "characters" else " ")).strip().split("\n")
    return [*edit_note(program.checked, above), *main]


def _names(code: str) -> tuple[set[str], set[str]]:
    """The names that the code defines at its top level, and those that it reads."""
    module = ast.parse(code)
    defined = {node.name for node in module.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    targets = [node.targets[0] for node in module.body if isinstance(node, ast.Assign)]
    defined |= {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
    return defined, {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}


_cached_names = lru_cache(maxsize=256)(_names)


def _source(function: Callable[..., object], name: str = "") -> str:
    """The function's source without its annotations, under this name or its own."""
    heading = f"def {name or function.__name__}({', '.join(inspect.signature(function).parameters)}):"
    return "\n".join([heading, *_SOURCES[function].splitlines()[1:]])


def _input_helpers(program: Program) -> list[str]:
    tokenizer = TOKENIZERS[program.tokenizer]
    read = f'''def read(token):
    """A token as the program sees it: "12" is the integer, "007" stays a symbol."""
    return int(token) if re.fullmatch("{INTEGER_PATTERN}", token) else token'''
    split = f"{tokenizer.__name__}(str(tokens))"
    known = "set()" if program.vocabulary is None else "KNOWN"
    body = [
        '"""The tokens laid out over positions, with START at position 0, and the positions."""',
        "if isinstance(tokens, (str, Real)):",
        f"    tokens = {f'unpack_list(str(tokens), {split}, {known})' if program.takes_printed_lists else split}",
        f"tokens = [read(token_text(token, {known})) for token in tokens]",
        *_input_checks(program),
        *input_notes(program.checked),
        *_arrangement(program.layout),
        "return row, list(range(len(row)))",
    ]
    vocabulary = collection("VOCABULARY = {", [literal(token) for token in program.vocabulary or ()], "}", 0)
    start = "\n".join(["def start(tokens):", *indented(body)])
    return ["\n".join([*vocabulary, "KNOWN = set(map(str, VOCABULARY))"]), _source(tokenizer), read, start]


def _input_checks(program: Program) -> list[str]:
    lines = []
    if (limit := program.max_length) is not None:
        message = f"The input has {{len(tokens)}} tokens, and this program's limit is {limit}. Shorten it."
        lines += [f"if len(tokens) > {limit}:", f'    raise ValueError(f"{message}")']
    if program.vocabulary is not None:
        message = "Unknown token {str(token)!r}. Use the tokens in this program's VOCABULARY."
        lines += ["for token in tokens:", "    if token not in VOCABULARY:", f'        raise ValueError(f"{message}")']
    return lines


def _arrangement(layout: Layout) -> list[str]:
    """An empty input is laid out as START alone, so that it has no output slots."""
    row = "row = [START, *tokens, END] if tokens else [START]" if layout.end_marker else "row = [START, *tokens]"
    if layout.stretch == 1 and layout.extra <= layout.end_marker:
        return [row]
    size = f"{1 + layout.extra} + {f'{layout.stretch} * ' * (layout.stretch > 1)}len(tokens)"
    return [row, "if tokens:", f"    row += [BLANK] * ({size} - len(row))"]


def _output_helpers(layout: Layout) -> list[str]:
    slots = "[1:-1]" if layout.end_marker and layout.slots(1) == 1 else "[1:]"
    which, answer = ("output slots", slots) if layout.answer == "each" else ("last output slot", slots + "[-1:]")
    finish = f'''def finish(values):
    """The {which}, spelled out, without marks."""
    return [spell(value) for value in values{answer} if not isinstance(value, Mark)]'''
    pool = f'''def pool(scores):
    """The totals over all output slots, at every position."""
    return [list(map(sum, zip(*scores{slots}))) or scores[0]] * len(scores)'''
    return [finish, pool]
