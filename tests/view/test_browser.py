"""The pages, in a real browser."""

import pytest
from view import samples
from view.samples import AWKWARD, AWKWARD_PROGRAM, AWKWARD_SHOWN, REVERSE, make_run

from tprog.data.examples import Example
from tprog.program.trace import trace
from tprog.rasp import indices, scan, select_all, to_program, tokens
from tprog.view.explanation import explain
from tprog.view.pages import notebook_html
from tprog.view.report import write_report

pytestmark = pytest.mark.slow

SHOWN = ".example:not([hidden])"


def cells(page, role):
    """(variable, position) of each cell that is marked so."""
    found = page.eval_on_selector_all(
        f"{SHOWN} td.{role}", "cells => cells.map(c => [c.parentElement.cells[1].textContent, c.cellIndex - 2])"
    )
    return {tuple(cell) for cell in found}


def output(page, position):
    return page.locator(f'{SHOWN} button[data-position="{position}"]')


@pytest.fixture
def reverse_page(tmp_path, visit):
    return visit(write_report(make_run(tmp_path, REVERSE, samples.reversals()), ["a b c d"]))


@pytest.fixture(scope="module")
def wide_report(tmp_path_factory):
    return write_report(make_run(tmp_path_factory.mktemp("wide"), samples.wide_program(24)), ["a b c d e"])


def test_clicking_an_output_marks_its_cells_positions_rows_of_attention_and_lines(reverse_page):
    page = reverse_page
    output(page, 2).click()
    assert cells(page, "carried") == {("flipped", 2), ("tokens", 3)}
    assert cells(page, "steering") == {("mirror", 2), ("length", 2), ("positions", 2), ("positions", 3)}
    assert page.locator(f"{SHOWN} .touched").all_inner_texts() == ["1", "2", "3", "4"]
    assert [band.get_attribute("y") for band in page.locator(".band").all()] == ["2", "2"]
    assert any("mirror = " in line for line in page.locator(".line.cause").all_inner_texts())
    assert "copies tokens[3]" in page.inner_text(f"{SHOWN} .why")


def test_lines_of_a_branch_not_taken_stay_unmarked(tmp_path, visit):
    page = visit(write_report(make_run(tmp_path, samples.BRANCHING), ["a b a"]))
    for position, used, unused in ((1, "twin", "length"), (2, "length", "twin")):
        output(page, position).click()
        marked = [line.split("=")[0].strip() for line in page.locator(".line.cause").all_inner_texts()]
        assert used in marked and unused not in marked


def test_the_keyboard_reaches_examples_outputs_and_layers(reverse_page):
    page = reverse_page
    page.focus("#tab1")
    page.keyboard.press("End")
    assert "wrong" in page.inner_text("[aria-selected=true]")
    assert page.inner_text(f"{SHOWN} td.wrong") == "✗ e" and page.locator(".wrong[aria-pressed=true]").count() == 1
    page.keyboard.press("Home")
    for key in ("Tab", "Tab", "Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert ("tokens", 2) in cells(page, "carried") and output(page, 3).get_attribute("aria-pressed") == "true"
    page.keyboard.press("Escape")
    assert not cells(page, "carried") and page.locator(".line.cause").count() == 0
    page.keyboard.press("Enter")
    assert ("flipped", 3) in cells(page, "carried")

    written = page.locator(f"{SHOWN} .block:has(.filled:visible) b")
    page.focus(f"{SHOWN} input[type=range]")
    page.keyboard.press("Home")
    assert written.all_inner_texts() == ["tokens", "positions"]
    page.keyboard.press("ArrowRight")
    assert written.all_inner_texts() == ["tokens", "positions", "length"]
    assert page.inner_text(f"{SHOWN} output") == "Layer 0 attention"


def test_a_node_leads_to_its_code(wide_report, visit):
    page = visit(wide_report)
    page.locator("a.node", has_text="head_23").focus()
    page.keyboard.press("Enter")
    line = page.locator(".line.target").first
    assert line.inner_text().strip().startswith("head_23 = ")
    frame, box = page.locator(".code").bounding_box(), line.bounding_box()
    assert max(0, frame["y"]) <= box["y"] < min(800, frame["y"] + frame["height"])
    page.locator("a.node", has_text="head_0:").click()
    assert line.inner_text().strip().startswith("head_0 = ")


def test_the_scores_shown_add_up_to_the_interpreters(wide_report, visit):
    program, page = samples.wide_program(24), visit(wide_report)
    output(page, 4).click()
    *terms, total = map(int, page.locator(f"{SHOWN} .scores td:nth-child(2):visible").all_inner_texts())
    assert sum(terms) == total == max(trace(program, "a b c d e").scores[4])
    assert page.inner_text(f"{SHOWN} .scores th:nth-child(2)") == program("a b c d e")[3]
    page.click(f"{SHOWN} .scores summary")
    others = page.locator(f"{SHOWN} .other td:nth-child(2):visible").all_inner_texts()
    assert len(others) > 10 and sum(map(int, others)) == terms[-2]


def test_attention_is_drawn_in_the_right_cells(tmp_path, visit):
    page = visit(write_report(make_run(tmp_path, samples.SAME_TOKEN), ["a b c a"]))
    filled = page.eval_on_selector(
        ".head .filled",
        "path => [0, 1, 2, 3, 4].map(y => [0, 1, 2, 3, 4].filter(x => path.isPointInFill({x: x + .5, y: y + .5})))",
    )
    assert filled == [[], [4], [2], [3], [1]]


def test_back_returns_from_a_line_of_code_to_its_link(wide_report, visit):
    page = visit(wide_report)
    page.click(f"{SHOWN} .more summary")
    link = page.locator(f"{SHOWN} .quote").last
    link.focus()
    place = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    assert page.evaluate("scrollY") < place
    page.evaluate("history.back()")
    page.wait_for_function("place => scrollY == place && document.activeElement.matches('.quote')", arg=place)


def test_on_a_phone_the_selected_output_scrolls_clear_of_the_names(tmp_path, visit):
    program = to_program(tokens.map(str.upper).named("a_name_as_long_as_any_learned"), vocabulary="a b")
    page = visit(write_report(make_run(tmp_path, program), ["a b " * 10]), width=390)
    page.focus("[aria-pressed=true]")
    is_uncovered = """button => {
        const box = button.getBoundingClientRect();
        return [box.left + 2, box.right - 2].every(x => document.elementFromPoint(x, box.top + 14) === button);
    }"""
    for key in ("End", *["ArrowLeft"] * 7, "Home"):
        page.keyboard.press(key)
        assert page.eval_on_selector("[aria-pressed=true]", is_uncovered)
    assert page.locator("tr.outputs th[scope]").bounding_box()["width"] < 120


def test_each_move_of_a_trace_leads_to_its_cell_of_the_machine(tmp_path, visit):
    carry = scan(lambda state: (state + tokens + indices % 10) // 10, 0, backward=True).named("carry")
    program = to_program(carry, vocabulary=range(10), max_length=9)
    page = visit(write_report(make_run(tmp_path, program), ["1 9 3 9"]), width=390)
    links = page.locator(".made a")
    assert links.all_inner_texts() == program("1 9 3 9") == ["0", "1", "0", "1"]
    assert page.locator(".machine .taken").count() == 4 and page.locator(".machine title").count() == 0
    links.nth(2).click()
    labels = """cell => [cell.closest('table').caption, cell.parentElement.cells[0],
        cell.closest('table').rows[1].cells[cell.cellIndex - 1], cell].map(each => each.textContent)"""
    assert page.eval_on_selector("td.target", labels) == ["From state 1", "3", "2", "0"]


def test_a_phone_needs_no_sideways_scrolling_in_the_dark(tmp_path, visit, wide_report):
    runs = [
        (REVERSE, samples.reversals(8)),
        (samples.IDENTITY, None),
        (samples.TAGGER, samples.TAGGED),
        (samples.CLASSIFIER, (Example(("a", "good", "film", "x" * 90), ("pos",)),)),
        (samples.remainder(), None),
    ]
    for path in (wide_report, *(write_report(make_run(tmp_path / str(n), *run)) for n, run in enumerate(runs))):
        page = visit(path, width=360, scheme="dark")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
        assert page.inner_text(f"{SHOWN} .why h4").startswith("Why")


def test_awkward_tokens_show_as_themselves(tmp_path, visit):
    folder = make_run(tmp_path, AWKWARD_PROGRAM, (Example(AWKWARD, AWKWARD),), source="<b>.csv", notes=["</main>"])
    page = visit(write_report(folder))
    assert page.locator("tr.tokens td").all_text_contents() == ["START", *AWKWARD_SHOWN]
    assert set(AWKWARD_SHOWN) <= set(page.locator(".head .label").all_text_contents())
    assert page.locator("tr.tokens .mark").count() == 1
    assert (page.inner_text("h1"), page.inner_text(".note")) == ("<b>.csv", "</main>")
    assert page.inner_text(".lead") == AWKWARD_PROGRAM.description
    assert '"</script>"' in page.inner_text(".code") and page.locator("script").count() == 2


def test_right_to_left_tokens_keep_their_order(tmp_path, visit):
    page = visit(write_report(make_run(tmp_path, samples.IDENTITY), ["שלום עולם 12 مرحبا"]))
    lefts = [token.bounding_box()["x"] for token in page.locator("#tab1 bdi").all()]
    assert len(lefts) == 4 and lefts == sorted(lefts)


def test_empty_and_long_examples_work(tmp_path, visit):
    page = visit(write_report(make_run(tmp_path, REVERSE), ["", "a b c " * 43]))
    assert "no output" in page.inner_text(f"{SHOWN} .why")
    page.click("#tab2")
    output(page, 1).click()
    assert "copies tokens[129]" in page.inner_text(f"{SHOWN} .why")
    assert "The first 128 of 130 positions" in page.inner_text(SHOWN)


def test_notebook_views_leave_their_page_and_each_other_alone(tmp_path, visit):
    outside = '<div class="card" id="outside"><p class="hint">text</p></div>'
    views = [
        notebook_html(REVERSE),
        notebook_html(AWKWARD_PROGRAM),
        notebook_html(trace(AWKWARD_PROGRAM, AWKWARD)),
        explain(samples.TAGGER, "Ada Alan", position=2)._repr_html_(),
        notebook_html(select_all(AWKWARD)),
    ]
    path = tmp_path / "notebook.html"
    path.write_text('<!doctype html><meta charset="utf-8">' + outside + "".join(views), encoding="utf-8")
    page = visit(path)
    assert page.locator("body > .tprog").count() == len(views)
    assert page.locator("[id]").count() == 1 and page.locator("script").count() == 0
    assert page.eval_on_selector("#outside", "e => getComputedStyle(e).padding") == "0px"
    assert page.eval_on_selector(".tprog .why", "e => getComputedStyle(e).padding") != "0px"
    assert page.locator("tr.tokens").first.locator("td").all_text_contents()[1:] == list(AWKWARD_SHOWN)
    assert set(AWKWARD_SHOWN) <= set(page.locator(".alone .label").all_text_contents())
