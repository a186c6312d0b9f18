"""One program's prelude: those definitions of `prelude` that it needs, specialised to its settings.

This is partial evaluation, done on the text so that comments survive. A setting that has its default value is inlined,
branches that can then never be taken are removed, and a definition is copied only if something still uses it.
"""

import ast
import inspect
import re
import zlib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from tprog.emit.prelude import operations, running
from tprog.emit.text import WIDTH, collection, literal
from tprog.emit.words import DEFAULT_SETTINGS, FEATURE_WORDS, RELATIONS, settings_of
from tprog.program import InputFormat, Program, inputs, spelling, values
from tprog.program.checked import UNSEEN_TOKEN, shareable_checks
from tprog.program.kinds import TOKEN, may_be_numeral, sides_of
from tprog.program.layout import NO_ROOM
from tprog.program.operations import ordered_variables
from tprog.program.spelling import FEATURES, MODEL_TOKENIZER, SPLITTERS

CHECKSUM = "CHECKSUM"
FINGERPRINT_DIGITS = 4
IMPORTS = {
    "Fraction": "from fractions import Fraction",
    **dict.fromkeys(
        RELATIONS.values(),
        "from operator import eq as equal, ge as at_least, gt as greater, le as at_most, lt as less, ne as unequal",
    ),
}
MODULES = "ast bisect contextlib functools io itertools json numbers operator pathlib re sys unicodedata zlib".split()  # noqa: SIM905

_HEADINGS = re.compile(r"(?m)^(# (?:The |Inputs ).*)\n")
_, HEADING, _WORDS = _HEADINGS.split(inspect.getsource(operations))
_, INPUTS_HEADING, _INPUT_OUTPUT, _, _ENDING = _HEADINGS.split(inspect.getsource(running))
_SHARED_WORDS = {
    **{word: FEATURES[feature] for feature, word in FEATURE_WORDS.items()},
    **values.SPELLING_FUNCTIONS,
}
_SHARED_INPUT_OUTPUT = {function.__name__: function for function in (*SPLITTERS.values(), *inputs.SHARED)}
PRELUDE_SOURCE = "".join(map(inspect.getsource, (operations, running, inputs, spelling, values)))
_CONDITIONAL = re.compile(r"(?m)^( *)if (not )?(_?[A-Z_]+)( .*)?:\n((?:\1 .*\n)+)(\1el(?=if))?")
_FOR_CHECKERS = re.compile(r"(?m): Any(?= = )|  # (type:|noqa|fmt:).*|^\n")
_SETTING = re.compile(r"([A-Z_]+) = [^#\n]*?(  # .*)?\n")
_CONSTANT = re.compile(r"\b_[A-Za-z][A-Za-z_]*\b|\b[A-Z_]+\b")


class Statement(NamedTuple):
    """One definition of the prelude."""

    text: str
    defines: frozenset[str]
    reads: frozenset[str]


class Prelude(NamedTuple):
    lines: list[str]
    ending: list[str]  # which follows the word lists and the checksum
    fingerprints: str  # one for each statement that is no setting; the parser finds edits of the prelude by them


def write_prelude(program: Program, words: Iterable[str], sees_start: bool) -> Prelude:
    """The definitions that these words need, directly or not."""
    needed, settings = set(words), settings_of(program, sees_start)
    own = {name: value for name, value in settings.items() if value != DEFAULT_SETTINGS[name] or name in needed}
    stated = {name: _assignment(name, value) for name, value in own.items()} | _token_sets(program)
    inlined = {name: literal(value) for name, value in DEFAULT_SETTINGS.items() if name not in own}
    inlined |= {name: "set()" for name in ("KNOWN", "UNCHECKED") if name not in stated} | _placeholders(program, needed)
    switches = frozenset(inlined.items())
    words_part, io_part, ending = ([_fitted(text, switches, stated) for text in section] for section in _sections())
    needed |= {"START", *own}.union(*(statement.reads for statement in ending))
    used: list[Statement] = []
    while used != (used := [each for each in words_part + io_part if each.defines & needed]):
        needed.update(*(statement.reads for statement in used))
    imports = dict.fromkeys(line for name, line in IMPORTS.items() if name in needed)
    lines = [HEADING, f"import {', '.join(name for name in MODULES if name in needed)}", *imports]
    lines += [*_spaced(each for each in used if each in words_part), "", INPUTS_HEADING]
    lines += _spaced(each for each in used if each in io_part)
    fixed = [_fingerprint_of(each.text) for each in used + ending if each.defines.isdisjoint(own)]
    return Prelude(lines, _spaced(ending), "".join(fixed))


def source_checksum(source: bytes) -> int:
    """What the end of a learned `program.py` computes."""
    return zlib.crc32(b"".join(source.split()))


def fingerprint(statement: ast.AST) -> str:
    """A digest that no change of layout, comments or docstrings moves, and that is the same in every Python."""
    parts = []
    for node in ast.walk(statement):
        body = getattr(node, "body", None)
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
        plain = [field for _, field in ast.iter_fields(node) if isinstance(field, str | bytes | int)]
        parts.append((type(node).__name__, plain, len(body) if isinstance(body, list) else 0))
    return f"{zlib.crc32(ascii(parts).encode()):08x}"[:FINGERPRINT_DIGITS]


def names_defined(statement: ast.AST) -> frozenset[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return frozenset([statement.name])
    return names_in(*statement.targets) if isinstance(statement, ast.Assign) else frozenset()


def names_in(*trees: ast.AST) -> frozenset[str]:
    return frozenset(node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name))


@cache
def prelude_names() -> frozenset[str]:
    """All that any prelude defines."""
    defined = (name for section in _sections() for text in section for name in _statement(text).defines)
    return frozenset([*defined, *IMPORTS, *MODULES, CHECKSUM])


@cache
def _sections() -> list[list[str]]:
    """The statements of the words, of the code for inputs and outputs, and of the ending."""
    sections = []
    for source, shared in ((_WORDS, _SHARED_WORDS), (_INPUT_OUTPUT, _SHARED_INPUT_OUTPUT), (_ENDING, {})):
        text = _FOR_CHECKERS.sub("", source)
        statements = re.findall(r"(?m)^(?:@.*\n)?\S.*\n(?:[ )].*\n)*", text)
        sections.append(list(map(_with_comment, [*statements, *map(_source_of, shared, shared.values())])))
    return sections


def _source_of(name: str, function: Any) -> str:
    """A function that tprog itself uses, without its annotations."""
    body = inspect.getsource(function).partition("\n")[2]
    return f"def {name}({', '.join(inspect.signature(function).parameters)}):\n{_FOR_CHECKERS.sub('', body)}"


def _with_comment(definition: str) -> str:
    """A docstring moves to the end of the first line, if it fits there."""
    moved = re.sub(r':\n    """(.*)"""\n', lambda found: f":  # {found[1]}\n", definition, count=1)
    return moved if moved.index("\n") <= WIDTH else definition


def _fitted(text: str, inlined: frozenset[tuple[str, str]], stated: Mapping[str, list[str]]) -> Statement:
    """A definition specialised, or a setting with the program's own value and, if there is room, its comment."""
    if (setting := _SETTING.fullmatch(text)) is None:
        return _statement(_specialised(text, inlined))
    *lines, last = stated.get(setting[1], ["pass"])
    return _statement("\n".join([*lines, last + (setting[2] or "") * (len(last) < WIDTH / 2 and not lines)]))


@lru_cache(maxsize=1024)
def _specialised(text: str, inlined: frozenset[tuple[str, str]]) -> str:
    """The text without the branches that cannot be taken, and with the values of these names in their place."""
    code = dict(inlined)

    def settled(found: re.Match[str]) -> str:
        indent, negated, name, rest, body, following = found.groups("")
        body = _CONDITIONAL.sub(settled, body)
        # An inlined setting has its default value, which switches its branches off. A placeholder may be true or false.
        if name in code and (not name.startswith("_") or code[name] == "False") != bool(negated):
            return indent * bool(following)
        if name in code and not rest:
            return re.sub(r"(?m)^    ", "", body)
        return f"{indent}if {rest.removeprefix(' and ') if name in code else name + rest}:\n{body}{following}"

    text = _CONSTANT.sub(lambda found: code.get(found[0], found[0]), _CONDITIONAL.sub(settled, text))
    return text.replace(":None]", ":]").replace("(texts or False)", "texts").replace("(texts or True) and ", "")


@lru_cache(maxsize=1024)
def _statement(text: str) -> Statement:
    (node,) = ast.parse(text or "pass").body
    return Statement(text.rstrip(), names_defined(node), names_in(node))


@lru_cache(maxsize=1024)
def _fingerprint_of(text: str) -> str:
    return fingerprint(*ast.parse(text or "pass").body)


def _spaced(statements: Iterable[Statement]) -> list[str]:
    """Their lines, with an empty one before each function."""
    texts = ("\n" * each.text.startswith(("def", "class", "@")) + each.text for each in statements if each.text)
    return [line for text in texts for line in text.split("\n")]


def _assignment(name: str, value: object) -> list[str]:
    if isinstance(value, tuple):
        return collection(f"{name} = (", list(map(literal, value)), ")", 0)
    return [f"{name} = {literal(value)}"]


def _token_sets(program: Program) -> dict[str, list[str]]:
    """The statements that set `KNOWN` and `UNCHECKED`, where they are not empty.

    A program with neither a vocabulary nor tokens that may be shared knows only those that decide how input is read.
    """
    checked = shareable_checks(program.checked, program.vocabulary)
    seen: Any = checked and checked.tokens
    if program.vocabulary is None:
        name, tokens, sets = "KNOWN", seen or program.spellings & {"0.0", *" ,;|[]()"}, {}
    else:
        name, tokens = "UNCHECKED", set() if seen is None else set(program.vocabulary) - seen
        sets = {"KNOWN": ["KNOWN = set(map(str, VOCABULARY or ()))"]}
    if items := [literal(str(token)) for token in sorted(tokens, key=values.sort_key)]:
        sets[name] = collection(f"{name} = {{", items, "}", 0)
    return sets


def _placeholders(program: Program, words: set[str]) -> dict[str, str]:
    """The code that replaces each of the prelude's placeholders, whose names start with `_`."""
    layout, kinds, tokenizer, style = program.layout, program.kinds, program.tokenizer, program.output_format
    checked, is_open = shareable_checks(program.checked, program.vocabulary), program.vocabulary is None
    sides = sides_of(program.token_kinds) if is_open and program.token_kinds != TOKEN else ()
    named = [sorted(kind.__name__ for kind in side) for side in sides]
    orders_numerals = any(may_be_numeral(kinds[name]) for op in program.operations for name in ordered_variables(op))
    is_plain = program.input_format == InputFormat()
    code = {
        "_RELATIONS": not words.isdisjoint(set(RELATIONS.values()) - {"equal"}),
        "_NUMERALS": orders_numerals or "by_value" in words or any("Numeral" in names for names in named),
        "_IS_PLAIN": is_plain and tokenizer == "spaces",
        "_TAKES_LISTS": program.takes_printed_lists,
        "_REFUSES": bool(sides) or not is_open,
        "_KINDS": bool(sides) and f"[{', '.join('[' + ', '.join(names) + ']' for names in named)}]",
        "_CHECKED": checked is not None,
        "_IS_OPEN": bool(is_open and checked and checked.tokens),
        "_PADS": layout.stretch > 1 or layout.extra > layout.end_marker,
        "_LAST_SLOT": -1 if layout.end_marker and layout.slots(1) == 1 else None,
        "_sort_key": "sort_key" if orders_numerals else None,
        "_split": SPLITTERS[tokenizer].__name__,
        "_given": {MODEL_TOKENIZER: "list", "characters": is_plain and "characters_given"}.get(tokenizer) or '" ".join',
        "_write": "SEPARATOR.join" if style.separator != " " else '" ".join',
    }
    if style.opening or style.closing or style.tight_before or style.tight_after:
        code["_write"] = "output_text"
    texts = {"_NO_ROOM": NO_ROOM, "_OTHER_TOKEN": UNSEEN_TOKEN}
    texts |= {"_INTEGER": values.INTEGER_PATTERN, "_NUMERAL": values.NUMERAL_PATTERN}
    texts["_REFUSAL"] = (
        f"No answer for {{!r}}. It takes {program.takes}."
        if is_open
        else "Unknown token {!r}. Use those of VOCABULARY."
    )
    if checked:
        code |= {
            "_SHORTEST": checked.shortest,
            "_LONGEST": checked.longest,
            "_MAY_BE_EMPTY": checked.leaves_empty_open,
        }
        texts["_OTHER_LENGTH"] = checked.length_note
    return {name: str(fact) for name, fact in code.items()} | {name: literal(text) for name, text in texts.items()}
