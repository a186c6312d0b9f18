"""Names for the variables whose meaning follows from their definition, such as `is_open`, `is_first` or `run_length`.

Each rule reads the meanings of the variables before it, so a run's length is known as a count of what shares its start.
"""

import re
import unicodedata
from collections.abc import Mapping

from tprog.program import (
    EVERYTHING,
    POSITIONS,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Head,
    Lookup,
    Map,
    Mark,
    Operation,
    Pairs,
    Program,
    Relation,
    Sum,
    Value,
    Variable,
)
from tprog.program.selectors import predicates_in

_BRACKETS = {"Ps": "is_open", "Pe": "is_close"}  # by Unicode's category
_SIDES = {"<": "before", "<=": "so_far", ">": "after", ">=": "onward"}
_IN_PROMPT = {"step": "current", "step_from_end": "mirrored", "always_one": "first", "prompt_length": "last"}
_NONE_OF = {
    "earlier_same_count": "is_first",
    "later_same_count": "is_last",
    "larger_count": "is_largest",
    "smaller_count": "is_smallest",
    "earlier_larger_count": "is_record",
    "earlier_smaller_count": "is_record_low",
}
_FORMULAS: dict[tuple[str, ...], str] = {
    ("-", "position", "before_run"): "place_in_run",
    ("-", "after_run", "position"): "rest_of_run",
    ("+", "before_run", "1"): "run_start",
    ("-", "after_run", "1"): "run_end",
    ("==", "before_run", "position_minus_1"): "is_run_start",
    ("!=", "token", "previous_token"): "is_run_start",
    ("!=", "token", "next_token"): "is_run_end",
    ("-", "position", "previous_same_position"): "distance",
    ("-", "position", "1"): "position_minus_1",
    ("!=", "token", "BLANK"): "is_token",
    ("==", "position", "1"): "is_start",
    ("==", "position", "length"): "is_end",
    ("==", "token", "END"): "is_end",
    ("==", "prompt_end", "0"): "in_prompt",
    ("-", "prompt_end", "1"): "prompt_length",
    ("-", "position", "prompt_end"): "written",
    ("+", "written", "1"): "step",
    ("-", "prompt_length", "written"): "step_from_end",
}


class Meanings:
    """`names` gives the name of each variable that has one so far."""

    def __init__(self, program: Program, names: Mapping[str, str]) -> None:
        self._program, self._names = program, names
        predicates = [
            part for head in program.operations if isinstance(head, Copy) for part in predicates_in(head.selector)
        ]
        self._looked_up = {part.keys for part in predicates if isinstance(part, Relation) and part.keys != part.queries}
        self._selecting = {part.keys for part in predicates if isinstance(part, Pairs)}

    def of(self, operation: Operation) -> str | None:
        if isinstance(operation, Map):
            meaning = "always_one" if operation.expression == Constant(1) else self._formula(operation.expression)
            is_test = isinstance(operation.expression, Call) and operation.name in self._selecting
            return None if meaning == "position_minus_1" else meaning or ("is_kept" if is_test else None)
        if isinstance(operation, Copy):
            return self._copy(operation)
        return self._total(operation) if isinstance(operation, Sum) else None

    def _name(self, variable: str) -> str:
        return re.sub(r"_\d+$", "", self._names[variable])

    def _formula(self, expression: Expression) -> str | None:
        match expression:
            case Variable(name):
                return self._name(name)
            case Call("and", (first, second)) if self._formula(first) == "is_token":
                return self._formula(second)
            case Call("==", (Call("%", (number, Constant(2))), Constant(0 | 1 as rest))):
                noun = self._formula(number) or "token"
                return f"{noun}_is_{'odd' if rest else 'even'}".removeprefix("token_")
            case Call("==", (count, Constant(0))) if (counted := self._formula(count)) in _NONE_OF:
                return _NONE_OF[counted]
            case Call("if", (_, Variable(name), Constant(Mark()))) if self._name(name).endswith("count_so_far"):
                return "place"
            case Call("if", (_, Constant(1 | -1 as first), Constant(int(second)))) if second == -first:
                return "sign"
            case Call("+" | "-", (number, flag)) if (self._formula(flag) or "").startswith("is_"):
                return (base := self._formula(number)) and f"adjusted_{base}"
            case Call("<", (Variable(), Constant(0))):
                return "is_negative"
            case Call("if", (_, Variable(name), Constant(0))):
                return f"kept_{self._name(name)}"
            case Call("if", (_, Constant(0), Variable(name))):
                return f"other_{self._name(name)}"
            case Call("if", (flag, Variable(name), Constant(Mark()))) if name == TOKENS:
                return "kept_token"
            case Lookup((Variable("tokens"),), rows, 0) if rows and all(cell == (digit,) for cell, digit in rows):
                return "digit"
            case Lookup(keys, rows, 0) if {result for _, result in rows} == {1}:
                return _bracket_kind([cell[0] for cell, _ in rows]) if len(keys) == 1 else "is_listed"
            case Call() if members := _members(expression):
                return _bracket_kind(members) or _membership(members)
            case Call(function, arguments):
                words = (
                    str(a.value.name if isinstance(a.value, Mark) else a.value)
                    if isinstance(a, Constant)
                    else self._formula(a)
                    for a in arguments
                )
                return _FORMULAS.get((function, *map(str, words)))
        return None

    def _parts(self, head: Head) -> tuple[str, list[tuple[str, str, str]], list[str]]:
        """The side that it looks to, its other relations, and the flags that it selects."""
        side, flags = "so_far" if self._program.layout.causal else "", []
        relations: list[tuple[str, str, str]] = []
        for part in head.selector.parts if isinstance(head.selector, And) else [head.selector]:
            if isinstance(part, Relation) and part.keys == part.queries == POSITIONS and part.comparison in _SIDES:
                side = "?" if part.offset else _SIDES[part.comparison]
            elif isinstance(part, Relation) and not part.offset:
                relations.append((self._name(part.keys), part.comparison, self._name(part.queries)))
            elif isinstance(part, Pairs) and {key for key, _ in part.pairs} == {1}:
                flags.append(self._name(part.keys))
            else:
                side = "?"
        return side, relations, flags

    def _copy(self, head: Copy) -> str | None:
        (side, relations, flags), copied = self._parts(head), self._name(head.values)
        copied = "token" if copied == "kept_token" else copied
        match side, relations, flags:
            case "before" | "after", [(keys, "!=", queries)], [] if keys == queries and head.values == POSITIONS:
                return f"{side}_run"
            case "before" | "so_far", [(keys, "==", queries)], [] if (
                keys == f"previous_{queries}" == f"previous_{copied}"
            ):
                return "follower"
            case "before" | "after", [(keys, "==", queries)], [] if keys == queries:
                return (
                    f"{'previous' if side == 'before' else 'next'}_{'same' if keys == 'token' else 'matching'}_{copied}"
                )
            case "so_far", [], ["is_end"] if head.values == POSITIONS and self._program.layout.generates:
                return "prompt_end"
            case "so_far", [("position", "==", "step" | "step_from_end" | "always_one" | "prompt_length" as at)], []:
                return f"{_IN_PROMPT[at]}_{copied}"
            case "", [("position" | "place", "==", "always_one" | "length" as index)], _:
                return f"{'last' if index == 'length' else 'first'}_{copied}"
            case "", [(keys, "==", queries)], _ if keys != queries and keys in ("place", "place_from_end", "rank"):
                return f"moved_{copied}"
            case "", [("position", "==", "wanted_position")], [] if copied != "token":
                return f"moved_{copied.rpartition('_')[2]}"
            case "", [], ["is_largest" | "is_smallest" as flag]:
                return flag.removeprefix("is_")
            case "before" | "after" | "so_far", [], [flag]:
                return f"{'next' if side == 'after' else 'latest'}_{flag.removeprefix('is_')}"
        return None

    def _total(self, head: Sum) -> str | None:
        (side, relations, flags), added = self._parts(head), head.values and self._name(head.values)
        is_flag = added is None or added.startswith("is_") or "_is_" in added
        if side == "?" or flags:
            return None
        if relations:
            keys, comparison, queries = relations[0]
            return (
                "run_length"
                if (side, added, keys, comparison, queries) == ("", None, "before_run", "==", "before_run")
                and len(relations) == 1
                else None
            )
        if (side, added) == ("so_far", "sign"):
            return "balance"
        if is_flag and side in ("so_far", "onward") and (head.name in self._looked_up or added in (None, "is_token")):
            return "place" if side == "so_far" else "place_from_end"
        if added == "is_token" and head.selector == EVERYTHING:
            return "length"
        if added is not None and is_flag:
            return "_".join(filter(None, [added.replace("is_", ""), "count", side]))
        return None


def _members(test: Expression) -> list[Value]:
    """The tokens that a test such as `token == "a" or token == "e"` lists, or none if it is another."""
    match test:
        case Call("==", (Variable("tokens"), Constant(value))) if not isinstance(value, Mark):
            return [value]
        case Call("or", (first, second)) if _members(first) and _members(second):
            return _members(first) + _members(second)
    return []


def _bracket_kind(values: list[Value]) -> str | None:
    symbols = [str(value) for value in values if not isinstance(value, Mark)]
    kinds = {_BRACKETS.get(unicodedata.category(symbol)) if len(symbol) == 1 else None for symbol in symbols}
    return kinds.pop() if len(kinds) == 1 else None


def _membership(members: list[Value]) -> str | None:
    words = [str(member) for member in members]
    if not all(word.isalnum() and word.isascii() for word in words) or any(word[-1].isdigit() for word in words):
        return None
    return f"is_{'_or_'.join(words)}" if len(words) <= 3 else "is_listed"
