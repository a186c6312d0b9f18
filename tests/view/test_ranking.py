import json
import re

import pytest

import tprog
from tprog.data.examples import Example
from tprog.rasp import indices, to_program, tokens, where
from tprog.verification.importance import rank_operations


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "hist"
    tprog.learn("hist", folder, examples=1000, shape=tprog.Shape(2, 4, 2), steps=300, population=1, refine=False)
    return folder


def test_an_operation_loses_the_accuracy_that_depends_on_it():
    is_first = (indices == 0).named("is_first")
    program = to_program(where(is_first, "x", tokens).named("marked"), vocabulary=["a", "b"], max_length=4)
    examples = [Example(tuple("aaab"), tuple("xaab"))]
    ranking = rank_operations(program, examples, {"marked": "mlp_0_0"})
    losses = {ranked.name: (ranked.module, ranked.accuracy_lost) for ranked in ranking.operations}
    assert (losses["marked"], losses["is_first"]) == (("mlp_0_0", 0.5), (None, 0.25))


def test_a_trained_program_is_ranked_under_the_papers_names(trained):
    program = tprog.load(trained)
    ranked = program.ranking.operations
    assert {each.name for each in ranked} == {operation.name for operation in program.operations}
    assert [each.accuracy_lost for each in ranked] == sorted((each.accuracy_lost for each in ranked), reverse=True)
    assert re.fullmatch(r"num_(attn|mlp)_[01]_[01]", ranked[0].module) and ranked[0].accuracy_lost > 0.2


def test_explain_folds_minor_operations_unless_asked_for_all(trained, cli):
    minor = tprog.load(trained).ranking.minor
    folded, whole = (set(cli("explain", trained, 0, 1, 0, *flag).out.split()) for flag in ([], ["--all"]))
    assert minor and minor <= whole and not minor & folded
    explained = json.loads(cli("explain", trained, 0, 1, 0, "--json").out)
    assert minor <= {row["name"] for row in explained["importance"]}


def test_an_edited_program_has_no_ranking(trained, tmp_path):
    stored = json.loads((trained / "program.json").read_text())
    stored["output"]["bias"][0] += 1
    (tmp_path / "program.json").write_text(json.dumps(stored))
    (tmp_path / "metrics.json").write_text((trained / "metrics.json").read_text())
    assert tprog.load(tmp_path).ranking is None


def test_the_report_folds_minor_operations_until_asked(trained, visit):
    page, ranking = visit(trained / "report.html"), tprog.load(trained).ranking
    rows = page.locator(".ranking tr:visible td:nth-child(2)")
    assert rows.all_inner_texts() == [ranked.name for ranked in ranking.operations if ranked.name not in ranking.minor]
    folded_lines = page.locator(".line:visible").count()
    page.check("#unfold")
    assert rows.all_inner_texts() == [ranked.name for ranked in ranking.operations]
    assert page.locator(".line:visible").count() > folded_lines
