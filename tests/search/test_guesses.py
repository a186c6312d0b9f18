"""A search that starts from the user's guess, and the rule that a run reports."""

import json
from itertools import accumulate
from random import Random

import pytest

import tprog
from tprog.data.sources import SourceOptions, load_source
from tprog.learning.searching import searched
from tprog.learning.settings import Settings
from tprog.program import POSITIONS, TOKENS, Constant, Copy, Map, Program, Relation, Sum, Variable, call
from tprog.progress import Monitor
from tprog.store.program_json import save_program

pytestmark = pytest.mark.slow


def rule(x):
    """Too many steps to find from nothing in a moment."""
    mixed = [7 * item + 3 * before for item, before in zip(x, [0, *x])]
    return [total % 11 + x.count(item) for total, item in zip(accumulate(each % 13 for each in mixed), x)]


def program(modulus=13, offset=-1, sign="+", finished=True):
    number = call("if", call(">", Variable(POSITIONS), Constant(0)), Variable(TOKENS), Constant(0))
    mixed = call("+", call("*", Constant(7), Variable("number")), call("*", Constant(3), Variable("before")))
    steps = (
        Map("number", number),
        Copy("before", Relation(POSITIONS, POSITIONS, "==", offset), "number"),
        Map("mixed", call("%", mixed, Constant(modulus))),
        Sum("total", Relation(POSITIONS, POSITIONS, "<="), "mixed"),
        Map("rest", call("%", Variable("total"), Constant(11))),
        Sum("same", Relation(TOKENS, TOKENS), None),
        Map("answer", call(sign, Variable("rest"), Variable("same"))),
    )
    return Program(steps if finished else steps[:-1], "answer" if finished else "rest", None)


def rows(rule):
    random = Random(0)
    inputs = [random.choices(range(10), k=random.randint(2, 8)) for _ in range(150)]
    return [(x, rule(x)) for x in inputs]


@pytest.mark.parametrize(
    ("guess", "wanted"),
    [
        pytest.param(program(modulus=12), rule, id="a wrong constant"),
        pytest.param(program(offset=2), rule, id="a wrong step inside"),
        pytest.param(program(finished=False), rule, id="no last step"),
        pytest.param(program(), lambda x: sorted(rule(x)), id="no sort after it"),
        pytest.param(program(), lambda x: rule(x[::-1]), id="no reversal before it"),
    ],
)
def test_a_guess_is_repaired(guess, wanted):
    dataset = load_source(rows(wanted), SourceOptions()).dataset
    monitor = Monitor()
    monitor.report = lambda update: monitor.interrupted.set()
    outcome, x = searched(dataset, monitor, Settings(), 1, guess=guess), [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9]
    assert outcome.fits and outcome.program(x) == list(map(str, wanted(x)))


def test_the_command_takes_a_guess_and_reports_its_rule_first(cli, tmp_path):
    counts = Program((Sum("same", Relation(TOKENS, TOKENS), None),), "same", None)
    save_program(counts, tmp_path / "guess.json")
    lines = (json.dumps({"input": x, "output": y}) for x, y in rows(lambda x: [x.count(item) for item in x][::-1]))
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    outcome = cli("learn", tmp_path / "rows.jsonl", "--from", tmp_path / "guess.json", "--out", tmp_path / "run")
    metrics = json.loads((tmp_path / "run" / "metrics.json").read_text())
    assert metrics["exact"] and metrics["rule"] in ("reverse(same(x))", "same(reverse(x))")
    assert outcome.out.startswith(line := f"rule: {metrics['rule']}")
    assert all(line in (tmp_path / "run" / name).read_text() for name in ("program.py", "report.html"))
    assert metrics["search_settings"]["most_states"] == 64


def test_a_guess_needs_a_search():
    with pytest.raises(tprog.TprogError, match="--from starts a search"):
        tprog.learn(rows(rule), method="gradient", start_from=program())
