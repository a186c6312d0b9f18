"""Names that say what variables compute. Each is put together from its operation's parts and its inputs' names."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import assert_never

from tprog.program import (
    POSITIONS,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Extreme,
    Head,
    Layout,
    Lookup,
    Map,
    Mark,
    Mean,
    Operation,
    Or,
    Pairs,
    Program,
    Relation,
    Scan,
    Selector,
    Sum,
    Value,
    Variable,
    WordClass,
    call,
)
from tprog.program.expressions import TESTS
from tprog.program.variables import unused_name

Words = Mapping[str, str]
"""What stands for each variable in the names of others."""

_LONGEST_NAME = 24
_FLAG = "is_chosen"  # the noun of a test that has no shorter description
_SHARED_START = re.compile(r"(token_is_(?!not|below|above|at_|minus)[a-z]+)_\w+ \1(_|$)")
_SIDES = {"<": "earlier", "<=": "running", ">": "later", ">=": "remaining", "!=": "other"}
_NEIGHBOURS = {-2: "second_previous", -1: "previous", 1: "next", 2: "second_next"}
_ADJECTIVES = {"==": "same", "!=": "other", "<": "smaller", "<=": "no_larger", ">": "larger", ">=": "no_smaller"}
_INFIXES = {
    "+": "plus", "-": "minus", "*": "times", "/": "over", "//": "over", "%": "mod",
    "==": "is", "!=": "is_not", "<": "is_below", "<=": "is_at_most", ">": "is_above", ">=": "is_at_least",
}  # fmt: skip
_RESULTS = {"+": "total", "-": "difference", "*": "product", "/": "ratio", "//": "ratio", "%": "rest", "if": "case"}
_STATES = {"+": "running_total", "//": "carry", "%": "residue"}


def variable_names(program: Program) -> dict[str, str]:
    """A name spells out its inputs' names if that is short enough, and otherwise one noun for each of them."""
    names: dict[str, str] = {}
    phrases = {TOKENS: "token", POSITIONS: "position"}
    nouns = dict(phrases)
    lookups = (part for head in program.operations if isinstance(head, Copy) for part in head.parts)
    wanted = {part.queries: part.keys for part in lookups if _is_lookup(part)}
    for operation in program.operations:
        old, noun = operation.name, _noun(operation, nouns)
        if isinstance(operation, Map) and wanted.get(old) in nouns:
            noun = nouns[wanted[old]]
            options = [f"wanted_{noun}"]
        else:
            options = [_phrase(operation, words, nouns, program.layout) for words in (phrases, nouns)]
        fitting = (name for name in options if name.isascii() and name.isidentifier() and len(name) <= _LONGEST_NAME)
        phrases[old] = next(fitting, f"matching_{noun}" if isinstance(operation, Head) else noun)
        test = re.search("(?<![a-z])is_.*", phrases[old])
        nouns[old] = test[0] if test and noun == _FLAG else noun
        if operation.sublayer == "embedding":  # its learner named it
            phrases[old] = old
        elif old == program.output:
            phrases[old] = "output"
        names[old] = unused_name(phrases[old], {*names.values(), TOKENS, POSITIONS})
    return names


def _noun(operation: Operation, nouns: Words) -> str:
    """One word for the sort of value that it writes."""
    match operation:
        case Map(_, Call("if", (_, Variable(kept), Constant()) | (_, Constant(), Variable(kept)))):
            return nouns[kept]
        case Map(_, Call("+" | "-", (Variable(shifted), Constant()))):
            return nouns[shifted]
        case Map(_, Call("if", (_, Constant(1 | -1), Constant(1 | -1)))):
            return "sign"
        case Map(_, Call(function)):
            return _FLAG if function in TESTS else _RESULTS.get(function, "value")
        case Map(_, Lookup(rows=rows, outcomes=results)):
            is_number = all(cell == (result,) and isinstance(result, int) for cell, result in rows)
            return _FLAG if set(results) == {0, 1} else "number" if is_number else "group"
        case Map() | WordClass():
            return "group"
        case Copy(values=values) | Extreme(values=values):
            return nouns[values]
        case Sum(values=added):
            return "count" if added is None or nouns[added].startswith("is_") else "sum"
        case Mean():
            return "mean"
        case Scan(_, steps):
            return _STATES.get(steps[0].function, "state") if isinstance(steps[0], Call) else "state"
    assert_never(operation)


def _phrase(operation: Operation, words: Words, nouns: Words, layout: Layout) -> str:
    """Empty where the noun says all that is known."""
    noun = _noun(operation, nouns)
    if isinstance(operation, Map):
        return _formula_phrase(operation.expression, words, noun)
    if not isinstance(operation, Head):
        return ""
    side, qualifiers = _keys_matched(operation.selector, None if words is nouns else words)
    subject = words[operation.values] if operation.values else ""
    if isinstance(operation, Extreme):
        among = [] if words is nouns else [side, *qualifiers]
        return _joined("greatest" if operation.greatest else "least", *among, subject)
    if isinstance(operation, Copy):
        direction = {"earlier": "previous", "running": "latest", "later": "next"}.get(side, "nearest")
        direction = "previous" if layout.causal and not side else direction
        return _lookup_phrase(operation, words) or _joined(direction, *qualifiers, subject)
    if "rank" in qualifiers:
        return "rank"
    side = side or "running" * layout.causal
    whole = "length" if layout.size(1) == 2 and not operation.sees_start else "size"
    place = {"": whole, "running": "place", "remaining": "place_from_end"}.get(side)
    return place if place and not (subject or qualifiers) else _joined(side, *qualifiers, _without_is(subject), noun)


def _lookup_phrase(head: Copy, words: Words) -> str:
    """For a head that reads one known key."""
    copied = words[head.values]
    for part in head.parts:
        match part:
            case Relation("positions", "positions", "==", offset) if offset in _NEIGHBOURS:
                return f"{_NEIGHBOURS[offset]}_{copied}"
            case Pairs("positions", _, pairs) if {key for key, _ in pairs} == {1}:
                return f"first_{copied}"
            case Relation(keys, queries) if _is_lookup(part):
                return f"{copied}_by_{words[keys]}" if queries == TOKENS else f"moved_{copied}"
    return ""


def _is_lookup(part: object) -> bool:
    """Whether a predicate finds the key at which one variable has another's value."""
    return isinstance(part, Relation) and part.comparison == "==" and part.keys != part.queries


def _keys_matched(selector: Selector, words: Words | None) -> tuple[str, list[str]]:
    """The side that it looks to, such as `earlier`, and its other conditions: `same`, or without words `matching`."""
    side, qualifiers = "", []
    for part in selector.parts if isinstance(selector, And) else [selector]:
        match part:
            case Relation("positions", "positions", comparison, 0) if comparison in _SIDES:
                side = _SIDES[comparison]
            case Relation("tokens", "tokens", comparison, 0):
                qualifiers.append(_ADJECTIVES[comparison])
            case Relation(keys, queries, comparison, 0) if keys == queries and words:
                qualifiers.append(f"{_ADJECTIVES[comparison]}_{words[keys]}".replace("same_same", "same"))
            case Pairs(keys, _, pairs) if words and len(matched := {key for key, _ in pairs}) == 1:
                test = call("==", Variable(keys), Constant(*matched))
                is_flag = matched == {1} and keys not in (TOKENS, POSITIONS)
                qualifiers.append(_without_is(words[keys] if is_flag else _formula_phrase(test, words, "")))
            case Or((Relation(keys, queries, "<" | ">"), And((Relation(tied, _, "=="), *_)))) if (
                keys == queries == tied
            ):
                qualifiers.append("rank")  # the keys that come first in an order, with a rule for ties
            case _:
                qualifiers.append("matching")
    return side, list(dict.fromkeys(qualifiers))


def _formula_phrase(expression: Expression, words: Words, noun: str) -> str:
    @cache
    def said(part: Expression) -> str:
        match part:
            case Variable(name):
                return words[name]
            case Constant(value):
                return _spoken(value)
            case Call("==", (Variable(name), Constant(0))) if words[name].endswith("_count"):
                return f"no_{words[name].removesuffix('_count')}"
            case Call("==", (Call("%", (number, Constant(2))), Constant(0 | 1 as rest))):
                return f"{said(number)}_is_{'odd' if rest else 'even'}"
            case Call("<" | ">" as comparison, (number, Constant(0))):
                return f"{said(number)}_is_{'negative' if comparison == '<' else 'positive'}"
            case Call("or", (a, b)) if shared := _SHARED_START.match(f"{said(a)} {said(b)}"):
                return shared[1]  # the words that both start with, as `token_is_left` for two brackets
            case Call(function, (first, second)) if said(first) != said(second):
                return f"{said(first)}_{_INFIXES.get(function, function)}_{said(second)}"
            case Call(function, (argument,)):
                return f"{function}_{said(argument)}"
        return "?"  # which no name may hold

    match expression:
        case Constant(value):
            return f"always_{_spoken(value)}"
        case Lookup(keys) if noun == _FLAG:
            return f"{said(keys[0])}_is_listed" if len(keys) == 1 else "is_listed"
        case Lookup(keys) if noun == "group":
            return "_and_".join(map(said, keys)) + "_group" * (len(keys) == 1)
        case Call("if", (_, Variable(name), Constant())):
            return f"kept_{words[name]}"
        case Call("if", (_, Constant(), Variable(name))):
            return f"other_{words[name]}"
    return re.sub("(^|(?<=_or_)|(?<=_and_))token_(?=is_)", "", said(expression))


def _spoken(value: Value) -> str:
    """A value as part of a name: `)` is `right_parenthesis`."""
    text = value.name.lower() if isinstance(value, Mark) else str(value)
    if len(text) == 1 and not text.isalnum():
        return re.sub(r"\W", "_", unicodedata.name(text, "symbol").lower())
    return re.sub("^-", "minus_", text)


def _without_is(flag: str) -> str:
    return re.sub("(^|(?<=_))is_", "", flag)


def _joined(*words: str) -> str:
    return "_".join(filter(None, words))
