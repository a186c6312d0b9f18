import html
import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from random_programs import random_inputs, random_program
from view import samples
from view.samples import REVERSE, make_run, reversals

import tprog
from tprog.data.examples import Example
from tprog.emit import emit_python
from tprog.program import BLANK, Layout, Map, Program, Variable, call
from tprog.program.checked import Checked
from tprog.program.trace import trace
from tprog.rasp import scan, to_program, tokens, where
from tprog.store.claims import claim_of
from tprog.view.causes import outputs_of
from tprog.view.charts import BOTTOM, LEFT, RIGHT, TOP, line_chart
from tprog.view.explanation import explain
from tprog.view.listing import listing_of
from tprog.view.pages import notebook_html
from tprog.view.report import write_report


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", str(markup)))


def page_of(folder, examples=()):
    return write_report(folder, examples).read_text(encoding="utf-8")


def tabs_of(page):
    return [text_of(tab) for tab in re.findall(r'<button[^>]*role="tab".*?</button>', page)]


def test_the_command_traces_own_examples_then_right_and_wrong_ones(tmp_path, cli):
    folder = make_run(tmp_path, REVERSE, reversals())
    result = cli("report", folder, "--example", "a b c", "--example", "e e", "--json")
    assert json.loads(result.out) == {"report": str(folder / "report.html")}
    tabs = tabs_of((folder / "report.html").read_text(encoding="utf-8"))
    assert tabs[:2] == ["yoursa b c", "yourse e"]
    assert [tab[:7] for tab in tabs[2:]] == ["✓ right"] * 3 + ["✗ wrong"] * 3


def test_a_rare_wrong_example_is_found(tmp_path):
    examples = (*reversals(1500, wrong=0), Example(("a",), ("b",)))
    assert tabs_of(page_of(make_run(tmp_path, REVERSE, examples)))[-1] == "✗ wronga"


def test_the_examples_to_check_are_listed_with_their_split_and_traced(tmp_path):
    mistakes = [{"split": "train", "input": ["a", "b"], "wanted": ["b", "e"], "program": ["b", "a"]}]
    page = page_of(make_run(tmp_path, REVERSE, reversals(5, wrong=0), mistakes=mistakes))
    assert "traina bb eb a" in text_of(page) and page.count('class="differs">a<') == 1
    assert tabs_of(page)[-1] == "✗ wronga b"


@pytest.mark.parametrize("is_closed", [False, True])
@pytest.mark.parametrize("has_examples", [False, True])
def test_a_page_holds_only_the_tokens_of_the_logic_and_of_the_examples_shown(tmp_path, is_closed, has_examples):
    numbers = [f"242-46-{number}" for number in range(1000, 1200)]
    flips = scan(lambda state: where(tokens == numbers[0], 1 - state, state), 0)
    program = replace(to_program(flips, vocabulary=numbers), vocabulary=tuple(numbers) if is_closed else None)
    examples = tuple(Example((number,), tuple(program([number]))) for number in numbers)
    folder = make_run(tmp_path, program, examples, checked=claim_of(program, examples))
    if not has_examples:
        (folder / "test-examples.json").unlink()
    page = page_of(folder)
    assert set(re.findall(r"242-46-\d+", page)) == {numbers[0], *re.findall(r"242-46-\d+", " ".join(tabs_of(page)))}
    known = replace(program, checked=Checked(1, 1, frozenset(numbers)))
    assert set(re.findall(r"242-46-\d+", notebook_html(known))) == {numbers[0]}


def test_notes_and_proofs_list_no_tokens_of_the_examples(tmp_path):
    names = ["Sobito", "Morulu", "Babala"]
    note = f"Read names.csv (CSV, UTF-8): 9 examples, 3 output tokens ({', '.join(names)})."
    make_run(tmp_path, replace(REVERSE, vocabulary=tuple(names)), (Example(("Morulu",), ("Morulu",)),), notes=[note])
    tprog.prove(tmp_path, "reverse", max_length=2)
    text = text_of(page_of(tmp_path))
    assert "over 3 tokens." in text and "9 examples, 3 output tokens." in text and "Babala" not in text


def test_a_generators_end_and_its_written_tokens_are_told_apart(tmp_path):
    page, printed = page_of(make_run(tmp_path, samples.COUNTDOWN), ["3"]), str(explain(samples.COUNTDOWN, "3", 3))
    assert re.findall(r'<span class="written">(.*?)<', page) == ["2", "1"]
    assert "Why the completion ends after position 4" in page
    assert all("Any mark (START, END or BLANK) ends a completion." in text for text in (page, printed))
    assert printed.splitlines()[2].split() == ["from", "prompt", "written", "written"]


@pytest.mark.slow
def test_the_deepest_expression_has_every_view(tmp_path):
    nested = Variable("positions")
    for _ in range(99):
        nested = call("abs", nested)
    program = Program((Map("deep", nested),), "deep", None)
    views = page_of(make_run(tmp_path, program)), str(explain(program, "a", 1)), notebook_html(program)
    assert all(text_of(view).count("abs(") >= 99 for view in views)


@pytest.mark.slow
def test_a_large_program_on_long_inputs_traces_fewer_examples(tmp_path):
    program, inputs = samples.wide_program(), [tuple("abcde" * 8 + last) for last in "abcde"]
    examples = tuple(Example(x, tuple(program(x)) if x[-1] in "abc" else x) for x in inputs)
    assert [tab[:7] for tab in tabs_of(page_of(make_run(tmp_path, program, examples)))] == ["✓ right", "✗ wrong"]


def test_metrics_become_figures_charts_and_tables(tmp_path):
    metrics = {
        "exact": False,
        "method": "search",
        "curve": [
            {"stage": "search", "seconds": 0.1, "accuracy": None, "loss": None},
            {"stage": "train", "seconds": 2.0, "accuracy": 0.5, "loss": 1.5},
            {"stage": "train", "seconds": 3.0, "accuracy": 0.9, "loss": float("nan")},
        ],
        "front": [{"operations": n, "size": 2 * n, "accuracy": n / 3, "picked": n == 3} for n in (0, 3)],
        "before_refinement": {"operations": 36, "test": {"token_accuracy": 0.75, "sequence_accuracy": 0.5}},
        "baselines": {"most_common": {"token_accuracy": 0.256, "sequence_accuracy": 0}},
        "disagreeing": [{"input": ["a", "b"], "output": ["e", None], "predicted": ["b", "a"]}],
    }
    text = text_of(page_of(make_run(tmp_path, REVERSE, reversals(50, wrong=5), **metrics)))
    for words in (
        "Not exact", "90.00% of sequences right", "accuracy by length", "train: 90% at 3", "train: 1.5 at 2",
        "against size", "unrefined (36 operations)75.00%", "this program", "25.60%", "a be –b a",
    ):  # fmt: skip
        assert words in text


def test_a_tagger_shows_entity_scores_word_classes_and_sentences(tmp_path):
    text = text_of(page_of(make_run(tmp_path, samples.TAGGER, samples.TAGGED)))
    assert "88.88% entity F1" in text and "LOC2100%50.00%66.66%" in text
    assert "1Ada Alan" in text and "OsloO✗ B-LOC" in text


def test_a_classifier_shows_its_confusions_and_each_words_lead(tmp_path):
    examples = (Example(("a", "good", "film"), ("pos",)), Example(("not", "good"), ("neg",)))
    text = text_of(page_of(make_run(tmp_path, samples.CLASSIFIER, examples)))
    assert "50.00% of labels right" in text and "neg01pos01" in text.replace("\n", "")
    assert re.search(r"lead over neg\s*-1\+4-1", text)


def test_test_examples_that_cannot_be_drawn_give_way_to_a_sample(tmp_path):
    long = tuple("abcde" * 40)
    assert tabs_of(page_of(make_run(tmp_path, REVERSE, (Example(long, long[::-1]),)))) == [
        "sample" + " ".join(long[:16])
    ]


@pytest.mark.parametrize("seed", range(0, 30, 5))
@pytest.mark.slow
def test_every_view_of_random_programs_has_the_interpreters_output(tmp_path, seed):
    for program in map(random_program, range(seed, seed + 5)):
        tokens = max(random_inputs(program, seed, 3), key=len)
        page = page_of(make_run(tmp_path, program), [tokens])
        buttons = re.findall(r"<button[^>]*data-position[^>]*>(.*?)</button>", page)
        assert [text_of(button) for button in buttons if 'class="mark"' not in button] == program(tokens)
        explanation = explain(program, tokens, 1 if tokens else None)
        assert json.loads(json.dumps(explanation.to_json()))["output"] == program(tokens)
        assert "Output" in str(explanation)
        for view in (explanation._repr_html_(), notebook_html(explanation.trace), notebook_html(program)):
            assert all(operation.name in view for operation in program.operations)


def test_the_listing_is_the_emitted_file_line_for_line():
    for program in (samples.TAGGER, samples.AWKWARD_PROGRAM):
        listing, source = listing_of(program), emit_python(program)
        assert len(listing.lines) > source.logic_lines
        assert list(map(text_of, listing.lines)) == source.text.split("\n")[: len(listing.lines)]


def test_blanks_line_up_with_what_is_expected():
    padded = trace(replace(samples.IDENTITY, layout=Layout(extra=1)), "a b")
    right, wrong = outputs_of(padded, ("a", None), False), outputs_of(padded, ("a", "b", "c"), True)
    assert [(o.expected, o.wrong) for o in right.values()] == [("a", False), (None, False), (BLANK, False)]
    assert [(o.expected, o.wrong) for o in wrong.values()] == [("a", False), ("b", False), ("c", True)]


@pytest.mark.parametrize(
    "points", [[(1, 1.0)], [(0, 0.0)], [(3, 0.9999), (4, 1.0)], [(n, n / 999) for n in range(999)]]
)
def test_a_chart_holds_its_points_and_keeps_the_last(points):
    chart = line_chart("", "", {"a": points})
    drawn = [(float(x), float(y)) for x, y in re.findall(r"[ML](\S+) ([\d.]+)", chart.lines[0].path)]
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in drawn) and len(drawn) <= 300
    assert drawn[-1][1] == pytest.approx(TOP if points[-1][1] > 0.99 else BOTTOM, abs=1)
    assert len({text for _, text in chart.y_ticks}) == len(chart.y_ticks)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("program.json", '{"format": "tprog-pro', "program.json is cut short"),
        ("metrics.json", '{"format": "tprog-metrics", "version": 99}', "Upgrade tprog"),
        ("metrics.json", '{"format": "tprog-metrics", "version": 1, "test": [1]}', "metrics.json is damaged"),
        ("metrics.json", '{"format": "tprog-metrics", "version": 1, "seconds": "x"}', "metrics.json is damaged"),
        ("test-examples.json", '{"format": "tprog-examples", "version": 1}', "test-examples.json is damaged"),
        ("test-examples.json", '{"format": "tprog-examples", "version": 1, "examples": [[["a"], [[]]]]}', "damaged"),
    ],
)
def test_a_damaged_folder_gets_a_message_and_keeps_its_report(tmp_path, cli, name, content, message):
    (make_run(tmp_path, REVERSE, reversals(5)) / name).write_text(content)
    (tmp_path / "report.html").write_text("earlier")
    result = cli("report", tmp_path)
    assert result.status == 2 and message in result.err
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_a_missing_folder_and_a_bad_example_get_messages(tmp_path, cli):
    assert "There is no folder" in cli("report", tmp_path / "absent").err
    assert "holds no program.json" in cli("explain", tmp_path, "a").err
    result = cli("report", make_run(tmp_path, REVERSE), "--example", "a", "--example", "z")
    assert result.status == 2 and "Example 2: Unknown token 'z'" in result.err


@pytest.mark.slow
def test_a_report_loads_nothing_heavy(tmp_path):
    script = "import sys, tprog; tprog.report(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, str(make_run(tmp_path, REVERSE, reversals(5)))]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "jinja2" in loaded and not {"torch", "numba", "matplotlib"} & set(loaded)
