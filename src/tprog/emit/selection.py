"""The prelude's `select`, with a quick way to the matches of each relation that the program uses."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from tprog.emit.text import indented

RELATIONS = {"==": "equal", "!=": "unequal", "<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"}
SIDES = {"<": "before", "<=": "so_far", ">": "after", ">=": "onward"}

_EACH_QUERY = "matches = {{query: {} for query in set(queries)}}".format
_WAYS = {
    ("equal",): [_EACH_QUERY("places.get(query, 0)")],
    ("unequal",): ["everywhere = sum(places.values())", _EACH_QUERY("everywhere - places.get(query, 0)")],
    ("less", "at_most"): ["matches = sweep(places, queries, predicate, descending=False)"],
    ("greater", "at_least"): ["matches = sweep(places, queries, predicate, descending=True)"],
}
_ANY_PREDICATE = _EACH_QUERY("sum(places[key] for key in places if predicate(key, query))")


class Shortcut(NamedTuple):
    """What a lambda such as `not key < query + 1` says."""

    relation: str
    offset: int
    negated: bool


def selection_helpers(
    causal: bool, sees_start: bool, names: Set[str], shortcuts: Mapping[str, Shortcut]
) -> tuple[list[str], str]:
    """The functions that select, and the table of shortcuts. `names` are those that the logic reads."""
    rows = "[matches[query] for query in queries]"
    first, everything = "(1 if sees_start else 2)", "(1 << len(keys))"
    if causal:
        rows, everything = "[matches[query] & ((2 << i) - 1) for i, query in enumerate(queries)]", "(2 << i)"
    body = [
        f'"""For each query, the positions of the keys that match it{" and do not come after it" * causal}."""',
        *_taking_shortcuts(shortcuts),
        "places = places_of(keys, first=0 if sees_start else 1)",
        *_finding_matches(names | {shortcut.relation for shortcut in shortcuts.values()}),
        f"return {rows}",
    ]
    select = "\n".join([f"def select(keys, queries, predicate, sees_start={sees_start}):", *indented(body)])
    spans = {"so_far": f"(2 << i) - {first}", "select_all": f"{everything} - {first}"}
    words = [
        f"def {name}(keys, sees_start={sees_start}):\n    return [{span} for i in range(len(keys))]"
        for name, span in spans.items()
    ]
    return [select, *words, *_plain_words(everything, sees_start)], _table(shortcuts)


def _plain_words(everything: str, sees_start: bool) -> list[str]:
    """The selections that need no predicate: by side, and by a flag. None has an option to see position 0 or not."""
    first, end = 1 if sees_start else 2, everything.replace("keys", "positions")
    spans = {
        "before": f"max(0, (1 << i) - {first})",
        "after": f"{end} - (2 << i)",
        "onward": f"{end} - max({first}, 1 << i)",
    }
    words = [f"def {name}(positions):\n    return [{span} for i in positions]" for name, span in spans.items()]
    flagged = f"sum(1 << i for i in range({first - 1}, len(keys)) if keys[i])"
    rows = f"[flagged & ({everything} - 1) for i in range(len(keys))]"
    return [*words, f"def where(keys):\n    flagged = {flagged}\n    return {rows}"]


def _finding_matches(names: Set[str]) -> list[str]:
    lines: list[str] = []
    for relations, way in _WAYS.items():
        if tests := [f"predicate is {relation}" for relation in relations if relation in names]:
            lines += [f"{'elif' if lines else 'if'} {' or '.join(tests)}:", *indented(way)]
    return [*lines, "else:", *indented([_ANY_PREDICATE])] if lines else [_ANY_PREDICATE]


def _taking_shortcuts(shortcuts: Mapping[str, Shortcut]) -> list[str]:
    if not shortcuts:
        return []
    lines = [
        "relation, offset = SHORTCUTS[code_of(predicate)]",
        "return select(keys, [query + offset for query in queries], relation, sees_start)",
    ]
    if _any_negated(shortcuts):
        lines = [
            "relation, offset, negated = SHORTCUTS[code_of(predicate)]",
            "rows = select(keys, [query + offset for query in queries] if offset else queries, relation, sees_start)",
            "return [seen - row for seen, row in zip(select_all(keys, sees_start), rows)] if negated else rows",
        ]
    return ["if code_of(predicate) in SHORTCUTS:", *indented(lines)]


def _table(shortcuts: Mapping[str, Shortcut]) -> str:
    fields = 3 if _any_negated(shortcuts) else 2
    rows = [f"code_of({code}): ({', '.join(map(str, shortcut[:fields]))})," for code, shortcut in shortcuts.items()]
    heading = "# What the lambdas above say, so that `select` need not try them on every key. Any other works too."
    return "\n".join([heading, "SHORTCUTS = {", *indented(rows), "}"])


def _any_negated(shortcuts: Mapping[str, Shortcut]) -> bool:
    return any(shortcut.negated for shortcut in shortcuts.values())
