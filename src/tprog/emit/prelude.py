"""The prelude: the helpers that a program's logic calls, and no others."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from tprog.emit.helpers import HELPERS, MAIN, NOTE, STOPPED
from tprog.emit.notes import edit_note, input_notes
from tprog.emit.selection import RELATIONS, SIDES, Shortcut, selection_helpers
from tprog.emit.text import Invocation, collection, indented, invocation, literal
from tprog.program import Layout, Program
from tprog.program.inputs import characters_of, token_text, unpack_item, unpack_list
from tprog.program.kinds import ALIKE, ALIKE_AS_TEXT, INTEGER, NUMERAL, SYMBOL, may_be_numeral
from tprog.program.layout import NO_ROOM
from tprog.program.operations import ordered_variables
from tprog.program.spelling import FEATURES
from tprog.program.spelling import SPLITTERS as TOKENIZERS
from tprog.program.values import INTEGER_PATTERN, NUMERAL_PATTERN
from tprog.program.variables import variable_kinds
from tprog.store.claims import shareable

_IMPORTS = {
    "json": "import json",
    "re": "import re",
    "sys": "import sys",
    "zlib": "import zlib",
    "literal_eval": "from ast import literal_eval",
    "bisect_left": "from bisect import bisect_left",
    "suppress": "from contextlib import suppress",
    "Fraction": "from fractions import Fraction",
    "cache": "from functools import cache",
    "accumulate": "from itertools import accumulate",
    "Real": "from numbers import Real",
    "Path": "from pathlib import Path",
    "category": "from unicodedata import category",
}
_BUILTINS = """
    abs all any bool chr dict enumerate filter hasattr int isinstance len list map max min print range set sorted str
    sum zip ValueError globals
"""
_MISFITS = {
    ALIKE: "by_value(token)[0] != by_value(tokens[0])[0]",
    ALIKE_AS_TEXT: "isinstance(token, int) != isinstance(tokens[0], int)",
    NUMERAL: "isinstance(token, str) and not is_numeral(token)",
    INTEGER: "not isinstance(token, int)",
    SYMBOL: "isinstance(token, int)",
}
_HEADING = "# The prelude: what the words above mean. A variable is a list with one value for each position."
_PLAIN_SPLITS = {"spaces": "str(tokens).split()", "characters": "list(str(tokens))"}
_READERS: tuple[Callable[..., object], ...] = (token_text, characters_of, unpack_list, unpack_item)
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
        *SIDES.values(),
        *(f"{feature}_of" for feature in FEATURES),
        *(function.__name__ for function in (*TOKENIZERS.values(), *_READERS)),
        *(
            "START",
            "END",
            "BLANK",
            "KNOWN",
            "NUMERAL",
            "arguments",
            "CHECKSUM",
            "note",
            "SHORTCUTS",
            "run",
            "read",
            "start",
            "finish",
            "finish_last",
            "select",
            "select_all",
            "where",
            "pool",
        ),
        *("scores", "output_classes", "output_bias", "token", "position", "key", "query", "usual", "exceptions"),
    ]
)


def write_prelude(program: Program, logic: str, sees_start: bool, shortcuts: Mapping[str, Shortcut]) -> list[str]:
    """The lines of every helper that `logic` needs, directly or not. `sees_start` is what `select` assumes."""
    needed = {"sys", "START", *_names(logic)[1], *(("note", "Path", "zlib") if program.checked else ())}
    select, table = selection_helpers(program.layout.causal, sees_start, needed, shortcuts)
    if program.tokenizer == "characters":
        needed.add("characters_of")
    features = [_source(feature, f"{name}_of") for name, feature in FEATURES.items()]
    words = [*_MARKS, *select, *_ordering_helpers(program), table, *features]
    outputs = [_generator(program)] if program.layout.generates else _output_helpers(program.layout)
    edges = [*_input_helpers(program), *outputs, *map(_source, _READERS), STOPPED, NOTE]
    if "classify" in needed:
        needed.add("by_member")
    used: list[str] = []
    while used != (used := [block for block in (*words, *edges) if _cached_names(block)[0] & needed]):
        needed.update(*(_cached_names(block)[1] for block in used))
    imports = "\n".join(line for name, line in _IMPORTS.items() if name in needed)
    sections = [
        f"{_HEADING}\n\n{imports}",
        *(block for block in used if block in words),
        "# Inputs as people hold them, and outputs as text.",
        *(block for block in used if block not in words),
    ]
    return "\n\n\n".join(sections).split("\n")


def _ordering_helpers(program: Program) -> list[str]:
    """The relations and the fixed helpers. They use Python's own order, unless a head may meet numerals."""
    kinds, fixed = variable_kinds(program), _FIXED
    tests = {symbol: f"key {symbol} query" for symbol in RELATIONS}
    if any(may_be_numeral(kinds[name]) for head in program.operations for name in ordered_variables(head)):
        tests |= {symbol: f"sort_key(key) {symbol} sort_key(query)" for symbol in SIDES}
        fixed = [block.replace("], reverse=", "], key=sort_key, reverse=") for block in _FIXED]
    relations = (f"def {name}(key, query):\n    return {tests[symbol]}" for symbol, name in RELATIONS.items())
    return [*relations, f'NUMERAL = r"{NUMERAL_PATTERN}"', *fixed]


def write_main(program: Program, above: str) -> list[str]:
    """The file's last lines, given the text `above` them."""
    known = "KNOWN" if _listed_tokens(program) else "set()"
    tokens = f"characters_of(arguments, {known})" if program.tokenizer == "characters" else '" ".join(arguments)'
    style = program.output_format
    around = [literal(style.opening), f"{literal(style.separator)}.join(run({tokens}))", literal(style.closing)]
    main = MAIN.format(printed=" + ".join(part for part in around if part != '""')).strip().split("\n")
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
    split = _PLAIN_SPLITS.get(program.tokenizer, f"{tokenizer.__name__}(str(tokens))")
    known = "KNOWN" if _listed_tokens(program) else "set()"
    body = [
        '"""The tokens laid out over positions, with START at position 0, and the positions."""',
        "if isinstance(tokens, (str, Real)):",
        f"    tokens = {f'unpack_list(str(tokens), {split}, {known})' if program.takes_printed_lists else split}",
        f"tokens = [read(token_text(token, {known})) for token in tokens]",
        *_input_checks(program),
        *input_notes(shareable(program)),
        *_arrangement(program.layout),
        "return row, list(range(len(row)))",
    ]
    listed = collection("KNOWN = {", list(map(literal, _listed_tokens(program))), "}", 0)
    return ["\n".join(listed), _source(tokenizer), read, "\n".join(["def start(tokens):", *indented(body)])]


def _listed_tokens(program: Program) -> list[str]:
    """Those that may be shared, or else only those that decide how an input is read."""
    return list(map(str, shareable(program).known_tokens)) or sorted(program.spellings & {"0.0", *" ,;|[]()"})


def _input_checks(program: Program) -> list[str]:
    lines = []
    if (limit := program.max_length) is not None:
        message = f"The input has {{len(tokens)}} tokens, and this program's limit is {limit}. Shorten it."
        lines += [f"if len(tokens) > {limit}:", f'    raise ValueError(f"{message}")']
    if (test := _misfit_test(program)) is None:
        return lines
    message = f"No answer for {{str(token)!r}}. It takes {program.takes}."
    if program.vocabulary is not None:
        message = "Unknown token {str(token)!r}. Use the tokens that KNOWN lists."
    refusal = invocation("raise ", Invocation("ValueError", [f'f"{message}"']), "", 3)
    return [*lines, "for token in tokens:", f"    if {test}:", *indented(indented(refusal))]


def _misfit_test(program: Program) -> str | None:
    """Code that is true of a `token` that the program cannot read."""
    return _MISFITS.get(program.token_kinds) if program.vocabulary is None else "str(token) not in KNOWN"


def _generator(program: Program) -> str:
    def stop_if(test: str, reason: str) -> list[str]:
        return indented([f"if {test}:", f"    return stopped(completion, {literal(reason)})"])

    empty = collection("return [", list(map(literal, program.layout.when_empty)), "]", 2)
    lines = [
        '"""Reads back each token that it writes, until one is a mark."""',
        "row, completion = start(prompt)[0], []",
        "if row == [START]:",
        *indented(empty),
        "while not isinstance(token := next_token(row, list(range(len(row)))), Mark):",
        *stop_if("len(completion) >= limit", "check the prompt, or raise the limit"),
    ]
    if (most := program.max_length) is not None:
        lines += stop_if(f"len(row) - 2 == {most}", f"a prompt and its completion may have {most:,} together")
    lines += indented(["completion.append(spell(token))", "row.append(token := read(spell(token)))"])
    if test := _misfit_test(program):
        lines += stop_if(test.replace("tokens[0]", "row[1]"), "it cannot read back the last one")
    return "\n".join(["def generate(next_token, prompt, limit):", *indented([*lines, "return completion"])])


def _arrangement(layout: Layout) -> list[str]:
    """An empty input is laid out as START alone, so that it has no output slots."""
    row = "row = [START, *tokens, END] if tokens else [START]" if layout.end_marker else "row = [START, *tokens]"
    if layout.stretch == 1 and layout.extra <= layout.end_marker:
        return [row]
    size = f"{1 + layout.extra} + {f'{layout.stretch} * ' * (layout.stretch > 1)}len(tokens)"
    return [row, "if tokens:", f"    row += [BLANK] * ({size} - len(row))"]


def finishing_word(layout: Layout) -> str:
    return "finish_last" if layout.answer == "last" else "finish"


def _output_helpers(layout: Layout) -> list[str]:
    slots = "[1:-1]" if layout.end_marker and layout.slots(1) == 1 else "[1:]"
    which, answer = ("last output slot", slots + "[-1:]") if layout.gives_label else ("output slots", slots)
    overflows = f"values{slots} and {'not ' * (not layout.gives_label)}isinstance(values{slots}[-1], Mark)"
    refusal = f'\n    if {overflows}:\n        raise ValueError("{NO_ROOM}")' * layout.may_overflow
    finish = f'''def {finishing_word(layout)}(values):
    """The {which}, spelled out, without marks."""{refusal}
    return [spell(value) for value in values{answer} if not isinstance(value, Mark)]'''
    pool = f'''def pool(scores):
    """The totals over all output slots, at every position."""
    return [list(map(sum, zip(*scores{slots}))) or scores[0]] * len(scores)'''
    return [finish, pool]
