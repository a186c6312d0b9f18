"""The tables, files and page, from made-up records."""

import csv
import json
from xml.etree import ElementTree

import pytest

from tprog.budget import Stopwatch
from tprog.experiments.comparison import AXES, along, compare
from tprog.experiments.dispatcher import Progress
from tprog.experiments.plan import plan_sweep
from tprog.experiments.records import row_of
from tprog.experiments.results import Results, write_results
from tprog.experiments.sweep_file import parse_sweep
from tprog.experiments.tables import axis_table, further_tables, overview
from tprog.progress import Monitor

AWKWARD = ["=1+1", " @SUM(A1)", "-2", "</script><b>", "$x^$", "\x1b[31m", "שלום 🙂"]


def record(validation, test, lines=10):
    figures = {f"validation_{unit}_accuracy": validation for unit in ("token", "sequence")}
    figures |= {f"test_{unit}_accuracy": test for unit in ("token", "sequence")}
    figures |= {"exact": test == 1, "operations": 2, "lines": lines, "seconds": 3.0, "cpu_seconds": 2.5}
    return {"status": "finished", "figures": figures, "by_length": {"1": 1.0, "2": test}, "notes": []}


def planned(text, folder):
    file = parse_sweep(text, "sweep.toml", folder)
    return file, plan_sweep(file).specs


def tables_of(text, folder, records):
    file, specs = planned(text, folder)
    cells = compare([row_of(spec, one) for spec, one in zip(specs, records, strict=True)], file.published)
    varied = [axis_table(axis, panels) for axis in AXES if (panels := along(cells, axis))]
    tables = overview(cells), *varied, *further_tables(cells)
    return {table.title: [dict(zip(table.header, row, strict=True)) for row in table.rows] for table in tables}


def test_choices_go_by_validation_and_never_by_test(tmp_path):
    records = [record(0.9, 0.5), record(0.5, 0.99), record(0.8, 0.6), record(0.8, 0.7)]
    tables = tables_of('source = "sort"\nmethod = "gradient"\nlayers = [1, 2]\nseed = [0, 1]', tmp_path, records)
    assert tables["Best by validation"] == [
        {"Data": "sort", "V/N": "8/8", "Paper": "99.83", "Delft 1": "99.98", "Delft 2": "99.99"}
        | {"Delft group 8": "100", "Gradient": "50.00 (layers=1)"}
    ]
    assert tables["Mean over seeds"][0]["Gradient"] == "65.00 ± 7.07"


def test_a_table_runs_along_each_setting_that_was_varied(tmp_path):
    text = 'source = "shift"\nmethod = ["gradient", "search"]\nlayers = [2, 1]\nsteps = [10, 5000]\npublished = []'
    records = [record(0.5, 0.9), record(0.6, 0.2), record(0.7, 0.3), record(0.4, 0.8), record(1, 1)]
    tables = tables_of(text, tmp_path, records)
    assert [title for title in tables if title.startswith("By")] == ["By layers", "By steps"]
    assert tables["Best by validation"][0]["Gradient"] == "30.00 (layers=1 steps=10)"
    assert [list(row.items())[1:] for row in tables["By layers"]] == [
        [("Method", "gradient"), ("1", "30.00"), ("2", "20.00")],
        [("Method", "search"), ("1", "100"), ("2", "100")],
    ]
    assert tables["By steps"][0] == {"Data": "shift", "Method": "gradient", "10": "30.00", "5,000": "20.00"}


def test_settings_that_differ_only_between_tasks_or_methods_are_no_axis(tmp_path):
    runs = '{source = "hist", layers = 1}, {source = "sort", layers = 2}, {source = "sort", method = "transformer"}'
    tables = tables_of(f'method = "gradient"\nlayers = 3\n[each]\nrun = [{runs}]', tmp_path, [record(1, 1)] * 3)
    assert not [title for title in tables if title.startswith("By")]


def test_a_tie_goes_to_the_shorter_program_and_only_perfect_reads_100(tmp_path):
    records = [record(1, 1, lines=30), record(1, 0.999999, lines=9)]
    tables = tables_of('source = "hist"\nmethod = "search"\nseed = [0, 1]\npublished = []', tmp_path, records)
    assert tables["Best by validation"] == [{"Data": "hist", "V/N": "8/8", "Search": "99.99"}]


def test_other_data_and_other_recipes_are_never_pooled(tmp_path):
    text = 'source = "hist"\nmethod = "gradient"\ncausal = [false, true]\nrecipe = ["default", "paper"]'
    rows = tables_of(text, tmp_path, [record(1, test) for test in (0.1, 0.2, 0.3, 0.4)])["Best by validation"]
    assert [(row["Data"], row["Gradient"], row["Gradient, paper recipe"], row["Paper"]) for row in rows] == [
        ("hist", "10.00", "20.00", "100"),
        ("hist (causal=True)", "30.00", "40.00", ""),
    ]


@pytest.mark.parametrize(
    ("source", "published", "shown"),
    [("most-freq", "[]", "40.00"), ("most-freq", '"paper"', "90.00"), ("rle-runs", '"ablation-3"', "40.00")],
)
def test_blanks_count_only_beside_a_published_figure_that_counts_them(tmp_path, source, published, shown):
    run = record(0.9, 0.9)
    run["figures"]["test_token_accuracy_without_blanks"] = 0.4
    tables = tables_of(f'source = "{source}"\nmethod = "search"\npublished = {published}', tmp_path, [run])
    assert tables["Best by validation"][0]["Search"] == tables["Mean over seeds"][0]["Search"] == shown


@pytest.mark.slow
def test_a_data_set_with_no_program_has_no_panel_of_program_size(tmp_path):
    runs = '{source = "hist", method = "search"}, {source = "shift", method = "transformer"}'
    file, (searched, standard) = planned(f"examples = 200\n[each]\nrun = [{runs}]", tmp_path)
    records = {searched.folder_name: record(1, 1), standard.folder_name: record(1, 1, lines=None)}
    records[standard.folder_name]["figures"]["parameters"] = 1000
    write_results(tmp_path, file, (searched, standard), records)
    assert ["shift" in (tmp_path / "plots" / f"{name}.svg").read_text() for name in ("program-size", "time")] == [
        False,
        True,
    ]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("awkward")
    entries = ", ".join(
        f"{{name = {json.dumps(name, ensure_ascii=False)}, seed = {n}}}" for n, name in enumerate(AWKWARD)
    )
    text = f'title = "<i>=t"\nsource = "hist"\nmethod = "search"\nexamples = [5000, 10000]\n[each]\nname = [{entries}]'
    file, specs = planned(text, tmp_path)
    write_results(tmp_path, file, specs, {spec.folder_name: record(0.9, 0.8) for spec in specs})
    return tmp_path


@pytest.mark.slow
def test_names_stay_text_in_the_csv_the_json_and_the_plots(awkward):
    with (awkward / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[::2]
    assert [row["name"] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2", *AWKWARD[3:]]
    assert rows[0]["test_token_accuracy"] == "0.8"
    assert [row["name"] for row in json.loads((awkward / "results.json").read_text())["runs"]][::2] == AWKWARD
    drawn = "".join(ElementTree.parse(awkward / "plots" / "examples.svg").getroot().itertext())
    assert all(text in drawn for text in ("</script><b>", "$x^$", "\\x1b[31m", "שלום 🙂", "Delft 2"))


def test_a_notebook_shows_names_as_text(tmp_path):
    _, [spec] = planned('name = "<b>"\nsource = "hist"\nmethod = "search"', tmp_path)
    assert "&lt;b&gt;" in Results([row_of(spec, record(1, 1))])._repr_html_()
    assert Results([row_of(spec, None)])._repr_html_() is None


@pytest.mark.slow
def test_the_page_shows_names_as_text_and_draws_its_plots(awkward, visit):
    page = visit(awkward / "results.html")
    assert page.inner_text("h1") == "<i>=t"
    assert "</script><b>" in page.locator("td").all_inner_texts()
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True] * 4


def test_time_left_goes_by_each_methods_own_runs(tmp_path):
    now, standings = [0.0], []
    _, specs = planned('source = "hist"\nmethod = ["gradient", "search"]\nseed = [0, 1, 2]', tmp_path)
    progress = Progress(7, specs, Monitor(status=standings.append))
    for spec, seconds in ((specs[0], 100), (specs[3], 10)):
        progress.report(2)
        progress.running[spec] = Stopwatch(lambda: now[0] * 1e9)
        now[0] += seconds
        progress.end(spec, record(1, 1))
    progress.report(2)
    assert standings == [
        "1/7 runs finished",
        "2/7 runs finished, about 0:04:10 left",
        "3/7 runs finished, about 0:01:50 left",
    ]
