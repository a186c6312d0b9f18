import json
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import pytest

from tprog.errors import TprogError
from tprog.program import BLANK, And, Not, Relation, Value
from tprog.program.operations import Operation
from tprog.program.selectors import Selector
from tprog.store.program_json import from_plain, to_plain


@dataclass(frozen=True)
class Novel:
    name: str
    rows: tuple[tuple[Value, float], ...]
    selector: Selector | None
    direction: Literal["left", "right"] = "left"


ROWS = (("1", 0.5), (1, 2.0), (10**30, 0.0), (Fraction(1, 3), 1.0), (BLANK, 1.0), ("\ud800", 1.0))
NOVEL = Novel("n", ROWS, Not(Relation("a", "b")), "right")


def test_a_new_operation_is_stored_from_its_annotations_alone():
    loaded = from_plain(json.loads(json.dumps(to_plain(NOVEL))), Operation | Novel, "the file")
    assert repr(loaded) == repr(NOVEL)


def test_deeply_nested_selectors_load():
    selector = Relation("a", "b")
    for _ in range(100):
        selector = And((selector,))
    assert from_plain(to_plain(selector), Selector, "the file") == selector


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"direction": "up"}, '"up" is out of place'),
        ({"rows": [[True, 1.0]]}, "true is out of place"),
        ({"rows": [["a"]]}, "out of place"),
        ({"rows": "ab"}, '"ab" is out of place'),
        ({"rows": [[{"type": "Mark", "name": "MIDDLE"}, 1.0]]}, "MIDDLE"),
        ({"rows": [[{"type": "Fraction", "ratio": [1, 0]}, 1.0]]}, "Fraction"),
        ({"selector": {"type": "Not"}}, "part"),
        ({"selector": {"type": "Variable", "name": "a"}}, "out of place"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_damage_is_named(change, cause):
    with pytest.raises(TprogError, match=f"^the file is damaged .*{cause}"):
        from_plain(to_plain(NOVEL) | change, Operation | Novel, "the file")
