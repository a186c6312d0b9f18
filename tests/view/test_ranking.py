import itertools
import json
import re
import zipfile
from pathlib import Path

import pytest

import tprog
from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.learning.ranking import origins_of
from tprog.rasp import indices, to_program


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "hist"
    tprog.learn("hist", folder, examples=1000, shape=tprog.Shape(2, 4, 2), steps=300, population=1, refine=False)
    return folder


@pytest.mark.slow
def test_pick_offers_pruned_programs_and_the_run_keeps_the_models_own(trained, tmp_path):
    metrics = json.loads((trained / "metrics.json").read_text())
    *pruned, own = metrics["front"]
    assert own["picked"] and own["operations"] == metrics["operations"] and "before_refinement" not in metrics
    assert pruned[-1]["operations"] <= own["operations"] / 2 and pruned[-1]["accuracy"] > own["accuracy"] - 0.01
    picked = tprog.pick(trained, len(pruned) - 1, tmp_path / "picked")
    assert picked.metrics["lines"] < metrics["lines"] / 2 and picked.metrics["test"]["token_accuracy"] > 0.9


@pytest.mark.slow
def test_a_taggers_front_has_its_f1_and_a_pruned_tagger_keeps_its_names(tmp_path, cli):
    names = ["".join(letters).capitalize() for letters in itertools.product("bdkl", "aeio", "nrs", "aeo")]
    lines = (f"We O\nmet O\n{person} B-PER\nin O\n{place} B-LOC\n\n" for person, place in zip(names[::2], names[1::2]))
    (tmp_path / "names.conll").write_text("".join(lines))
    run = tprog.learn(tmp_path / "names.conll", tmp_path / "run", steps=40)
    assert "entity F1" in cli("pick", run.folder).out
    number = [point["strict_f1"] for point in run.metrics["front"]].index(1)
    pruned = tprog.pick(run.folder, number, tmp_path / "pruned").program
    assert {each.name for each in pruned.operations} - {"output"} < {each.name for each in run.program.operations}
    assert len(pruned.operations) < 6 and pruned("We met Ada in Oslo") == ["O", "O", "B-PER", "O", "B-LOC"]


@pytest.mark.slow
def test_a_trained_program_is_ranked_under_the_papers_names(trained):
    program = tprog.load(trained)
    ranked = program.ranking.operations
    assert {each.name for each in ranked} == {operation.name for operation in program.operations}
    needed = [each for each in ranked if each.name not in program.ranking.minor]
    assert needed[0].accuracy_lost > 0.2 and any(re.fullmatch(r"num_attn_[01]_[01]", each.module) for each in needed)


@pytest.mark.slow
def test_a_head_is_drawn_by_either_of_its_names(trained):
    head = next(each for each in tprog.load(trained).ranking.operations if "attn" in (each.module or ""))
    for name in (head.name, head.module):
        texts = tprog.attention_figure(trained, "0 1", heads=[name]).axes[0].texts
        assert any(text.get_text().endswith(f"{head.name} ({head.module})") for text in texts)
    with pytest.raises(TprogError, match=head.module):
        tprog.attention_figure(trained, "0 1", heads=["attn_9_9"])


@pytest.mark.slow
def test_a_stored_ranking_of_single_removals_is_reported_as_that(tmp_path, trained, cli):
    zipfile.ZipFile(Path(__file__).parents[1] / "stored/version-2.zip").extractall(tmp_path)
    cli("report", tmp_path / "numberless")
    assert "remove that operation." in (tmp_path / "numberless/report.html").read_text(encoding="utf-8")
    assert "remove that operation and all those listed" in (trained / "report.html").read_text(encoding="utf-8")


def test_an_operation_is_as_trained_while_it_tells_the_same_positions_apart():
    def program(*parts):
        return to_program(sum(part.named(name) for part, name in zip(parts, "xyz")), vocabulary="a", max_length=4)

    before, after = program(indices % 2, indices % 3), program(5 - indices % 2, indices // 3, indices * 2)
    names = {each.name: each.name if each.name in "xy" else "new" for each in after.operations}
    origins = origins_of(after, before, names, (Example(tuple("aaaa"), ()),))
    assert [origins[name] for name in "xyz"] == ["trained", "edited", "added"]


@pytest.mark.slow
def test_a_refined_run_says_what_refinement_added(tmp_path, cli):
    flags = ["--examples", 300, "--max-length", 5, "--layers", 1, "--heads", 2, "--mlps", 0, "--steps", 1]
    out = cli("learn", "hist", *flags, "--population", 1, "--out", tmp_path).out
    ranked = tprog.load(tmp_path).ranking.operations
    added = [each.name for each in ranked if each.origin == "added"]
    assert added and all(each.module is None for each in ranked if each.name in added)
    words = f"refinement added {len(added)} ({', '.join(added)})"
    assert words in out and words in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_explain_folds_minor_operations_unless_asked_for_all(trained, cli):
    minor = tprog.load(trained).ranking.minor
    folded, whole = (set(cli("explain", trained, 0, 1, 0, *flag).out.split()) for flag in ([], ["--all"]))
    assert minor and minor <= whole and not minor & folded
    explained = json.loads(cli("explain", trained, 0, 1, 0, "--json").out)
    assert minor <= {row["name"] for row in explained["importance"]}


@pytest.mark.slow
def test_an_edited_program_has_no_ranking(trained, tmp_path):
    stored = json.loads((trained / "program.json").read_text())
    stored["output"]["bias"][0] += 1
    (tmp_path / "program.json").write_text(json.dumps(stored))
    (tmp_path / "metrics.json").write_text((trained / "metrics.json").read_text())
    assert tprog.load(tmp_path).ranking is None


@pytest.mark.slow
def test_the_report_folds_minor_operations_until_asked(trained, visit):
    page, ranking = visit(trained / "report.html"), tprog.load(trained).ranking
    rows = page.locator(".ranking tr:visible td:nth-child(2)")
    assert rows.all_inner_texts() == [ranked.name for ranked in ranking.operations if ranked.name not in ranking.minor]
    folded_lines = page.locator(".line:visible").count()
    heads = page.locator(".head:visible").count()
    box = page.locator(".example:not([hidden]) .card .unfold input")
    box.scroll_into_view_if_needed()
    top = box.bounding_box()["y"]
    box.check()
    assert box.bounding_box()["y"] == pytest.approx(top, abs=2) and page.locator(".head:visible").count() > heads
    assert rows.all_inner_texts() == [ranked.name for ranked in ranking.operations]
    assert page.locator(".line:visible").count() > folded_lines
