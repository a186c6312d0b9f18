"""Names that say what variables compute, as far as their definitions show it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import assert_never

from tprog.program import (
    EVERYTHING,
    POSITIONS,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Extreme,
    Head,
    Lookup,
    Map,
    Mark,
    Mean,
    Not,
    Or,
    Pairs,
    Program,
    Relation,
    Scan,
    Selector,
    Sum,
    Value,
    Variable,
)  # fmt: skip
from tprog.program.expressions import TESTS
from tprog.program.selectors import predicates_in
from tprog.simplify.facts import Facts

_ADJECTIVES = {"==": "same", "!=": "other", "<": "smaller", "<=": "no_larger", ">": "larger", ">=": "no_smaller"}
_DIRECTIONS = {"<": "earlier", "<=": "running", ">": "later", ">=": "remaining", "!=": "other"}
_NEIGHBOURS = {-2: "second_previous", -1: "previous", 1: "next", 2: "second_next"}
_VERBS = {"+": "plus", "-": "minus", "*": "times", "/": "over", "//": "over", "%": "mod", "and": "and", "or": "or"}
_TEST_WORDS = {"==": "is", "!=": "is_not", "<": "below", "<=": "at_most", ">": "above", ">=": "at_least"}
_NUMERALS: dict[Value, str] = dict(enumerate(["zero", "one", "two", "three"]))
_RESULTS = {"+": "total", "-": "difference", "*": "product", "/": "ratio", "//": "ratio", "%": "rest", "if": "case"}


def _spoken(value: Value) -> str:
    """A value as part of a name: `)` is `right_parenthesis`."""
    if value in _NUMERALS:
        return _NUMERALS[value]
    text = value.name.lower() if isinstance(value, Mark) else str(value).replace("-", "minus_", isinstance(value, int))
    if len(text) == 1 and not text.isalnum():
        return re.sub(r"\W", "_", unicodedata.name(text, "symbol").lower())
    return text


def _word(expression: Expression, nouns: dict[str, str]) -> str:
    if isinstance(expression, Constant):
        return _spoken(expression.value)
    return nouns[expression.name] if isinstance(expression, Variable) else ""


def _result_noun(expression: Expression) -> str:
    match expression:
        case Call("if", (_, Constant(1), Constant(-1))):
            return "step"
        case Call(function):
            return "test" if function in TESTS else _RESULTS.get(function, "value")
        case Variable() | Constant() | Lookup():
            return "group"
        case _:
            assert_never(expression)


def _is_rank(selector: Selector) -> bool:
    """Whether it matches the keys that come first in some order, with a rule for ties."""
    match selector:
        case Or((Relation(keys, queries, "<" | ">"), And((Relation(tied, _, "=="), *_)))):
            return keys == queries == tied
    return False


class Namer:
    """Proposes names for an operation, the best first, from the names and `short_nouns` of the variables before it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.domains = Facts.of(program).domains
        self.nouns = {TOKENS: "token", POSITIONS: "position"}
        self.short_nouns = dict(self.nouns)

    def map_noun(self, operation: Map) -> str:
        match operation.expression:
            case Call("if", (_, Variable(source), Constant())):
                return self.short_nouns[source]
        return _result_noun(operation.expression)

    def scan_noun(self, scan: Scan) -> str:
        match scan.transition:
            case (Call("//"),):
                return "carry"
            case (Call("%"),):
                return "residue"
            case (Call("min" | "max"),):
                return "counter"
        return "state"

    def copy_names(self, head: Copy) -> Iterator[str]:
        copied, short = self.nouns[head.values], self.short_nouns[head.values]
        match head.selector:
            case Relation("positions", "positions", "==", offset) if offset in _NEIGHBOURS:
                yield from (f"{_NEIGHBOURS[offset]}_{noun}" for noun in (copied, short))
            case Relation("positions", "positions", "<" | ">" as comparison, 0):
                yield f"{'previous' if comparison == '<' else 'next'}_{copied}"
            case Relation("positions", queries, "==", 0) if queries != POSITIONS:
                yield f"{copied}_at_{self.nouns[queries]}"
            case Pairs("positions") as pairs if self._fixed_keys(pairs) == [1]:
                yield f"first_{copied}"
        reads_its_keys = all(part.keys == head.values for part in predicates_in(head.selector))
        if not reads_its_keys and (words := self._qualifiers(head.selector)):
            yield from (f"{noun}_at_{'_'.join(words)}" for noun in (copied, short))
        yield from (f"nearest_{noun}" for noun in (copied, short) if not noun.startswith("nearest_"))

    def extreme_names(self, head: Extreme) -> Iterator[str]:
        match head.selector, head.greatest:
            case Not(Relation(keys, _, "<=", 0)), False if keys == head.values:
                yield "next_larger"
            case Not(Relation(keys, _, ">=", 0)), True if keys == head.values:
                yield "next_smaller"
        yield f"{'greatest' if head.greatest else 'least'}_{self.short_nouns[head.values]}"

    def total_names(self, head: Sum | Mean, noun: str) -> Iterator[str]:
        layout = self.program.layout
        if head.values is None and head.selector == EVERYTHING and not layout.causal:
            yield "length" if layout.size(1) == 2 and not head.sees_start else "size"
        if head.values is None and self._counts_tokens(head):
            yield "length"
        if _is_rank(head.selector):
            yield "rank"
        words = self._qualifiers(head.selector)
        words = ["running", *words] if layout.causal and not set(words) & set(_DIRECTIONS.values()) else words
        adds_flags = isinstance(head, Sum) and head.values is not None and self.domains[head.values] == (0, 1)
        kind = "count" if adds_flags else noun
        if adds_flags and head.values is not None and words in ([], ["running"]):
            yield f"{self.nouns[head.values]}_count"
        if head.values is not None and not words and self.short_nouns[head.values] == kind:
            yield f"total_{kind}"
        if head.values is not None:
            yield from ("_".join([*words, nouns[head.values], kind]) for nouns in (self.nouns, self.short_nouns))
        elif words and kind not in words:
            yield "_".join([*(word.removesuffix("_token") for word in words), kind])
            yield "_".join([*(word for word in words if word != "running"), kind])
            yield "_".join([*dict.fromkeys(word.split("_")[0] for word in words), kind])
        yield f"match_{kind}"

    def _counts_tokens(self, head: Head) -> bool:
        """Whether it matches every token and no mark, for every query that is a token."""
        selector, vocabulary = head.selector, self.program.vocabulary
        if not isinstance(selector, Pairs) or selector.keys != TOKENS or vocabulary is None:
            return False
        return not self.program.layout.causal and set(self._fixed_keys(selector) or ()) == set(vocabulary)

    def _fixed_keys(self, predicate: Pairs) -> list[Value] | None:
        """The key values that match, if they are the same for every query."""
        keys: list[Value] = list(dict.fromkeys(key for key, _ in predicate.pairs))
        return keys if len(predicate.pairs) == len(keys) * len(self.domains[predicate.queries] or ()) else None

    def _qualifiers(self, selector: Selector) -> list[str]:
        """Words for the keys that match, such as `earlier` and `same_token`; none unless all parts have some."""
        words: list[str] = []
        for part in selector.parts if isinstance(selector, And) else [selector]:
            match part:
                case Relation("positions", "positions", comparison, 0) if comparison in _DIRECTIONS:
                    words.insert(0, _DIRECTIONS[comparison])
                case Relation(keys, queries, comparison, 0) if keys == queries:
                    words.append(f"{_ADJECTIVES[comparison]}_{self.nouns[keys].removeprefix('same_')}")
                case Pairs(keys) if len(fixed := self._fixed_keys(part) or []) == 1 and keys == TOKENS:
                    words.append(_spoken(fixed[0]) if isinstance(fixed[0], str) else f"token_{_spoken(fixed[0])}")
                case Relation(keys, _, "==", _) | Pairs(keys) if keys not in (TOKENS, POSITIONS):
                    words.append(self.nouns[keys] if self.nouns[keys].count("_") < 2 else self.short_nouns[keys])
                case _:
                    return []
        return words

    def map_names(self, operation: Map) -> Iterator[str]:
        expression = operation.expression
        if self._is_mirror(expression):
            yield "mirror"
        if (keys := self._keys_asked_of(operation.name)) is not None:
            yield from (f"wanted_{nouns.get(keys, 'key')}" for nouns in (self.nouns, self.short_nouns))
        match expression:
            case Constant(value):
                yield from (f"always_{_spoken(value)}", "constant")
            case Lookup((Variable(name),), rows, default):
                results = {default, *(result for _, result in rows)}
                yield f"{self.nouns[name]}_{'sign' if results - {0} == {-1, 1} else 'class'}"
            case Lookup((Variable(first), Variable(second))):
                yield f"{self.nouns[first]}_and_{self.nouns[second]}"
                if (shorts := [self.short_nouns[first], self.short_nouns[second]])[0] != shorts[1]:
                    yield "_and_".join(shorts)
            case Call(function, (left, right)) if function in _VERBS or function in _TEST_WORDS:
                for nouns in (self.nouns, self.short_nouns):
                    if (first := _word(left, nouns)) and (second := _word(right, nouns)) and first != second:
                        yield f"{first}_{(_VERBS | _TEST_WORDS)[function]}_{second}"
            case Call("if", (_, Constant(1), Constant(-1))):
                yield "step"
            case Call("if", (_, Variable(name), Constant(value))):
                yield from (f"{nouns[name]}_or_{_spoken(value)}" for nouns in (self.nouns, self.short_nouns))
            case Call("if", (Call(_, (Variable(name), *_)), *_)):
                yield f"{self.nouns[name]}_case"
        is_test = isinstance(expression, Call) and expression.function in TESTS
        yield "is_chosen" if is_test else _result_noun(expression)

    def _is_mirror(self, expression: Expression) -> bool:
        match expression:
            case Call("-", (Call("+", (Variable(name), Constant(1))), Variable("positions"))):
                return self.nouns[name] == "length"
            case Call("-", (Variable(name), Variable("positions"))):
                return self.nouns[name] == "size"
        return False

    def _keys_asked_of(self, name: str) -> str | None:
        """The keys that a head compares with this variable, to find an equal one."""
        heads = [operation for operation in self.program.operations if isinstance(operation, Copy)]
        for part in (part for head in heads for part in predicates_in(head.selector)):
            if isinstance(part, Relation) and part.comparison == "==" and part.queries == name != part.keys:
                return part.keys
        return None
