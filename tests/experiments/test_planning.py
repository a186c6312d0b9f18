import functools
import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tprog
from tprog.experiments.plan import plan_sweep
from tprog.experiments.protocols import EXPERIMENTS, experiment_file
from tprog.experiments.sweep_file import parse_sweep, symbols_in
from tprog.gradient.recipes import RECIPES

SORT = 'source = "sort"\nmethod = "gradient"\n'


@pytest.fixture
def plan(tmp_path):
    def rows(text, encoding="utf-8", **options):
        (tmp_path / "sweep.toml").write_text(text, encoding=encoding)
        return tprog.sweep(tmp_path / "sweep.toml", tmp_path / "out", dry_run=True, **options)

    return rows


def test_a_dict_names_its_functions_and_refuses_data_in_memory(tmp_path):
    grid = {"source": ["hist", functools.partial(sorted, reverse=True)], "method": "search"}
    assert [row["name"] for row in tprog.sweep(grid, tmp_path, source=sorted, dry_run=True)] == ["sorted"]
    for wrong, message in [
        ([grid], "a dict or a file"),
        (grid | {"source": pd.DataFrame({"a": [1]})}, "a file's name"),
    ]:
        with pytest.raises(tprog.TprogError, match=message):
            tprog.sweep(wrong, tmp_path, dry_run=True)


def write_examples(path, count=40):
    lines = [json.dumps({"input": list(f"{n:06b}"), "output": list(f"{n:06b}")[::-1]}) for n in range(count)]
    path.write_text("\n".join(lines))


def test_lists_multiply_and_a_method_ignores_what_it_does_not_read(plan):
    rows = plan('source = "sort"\nmethod = ["gradient", "search", "transformer"]\nmlps = [2, 4]\nseed = [0, 1]')
    assert [(row["method"], row["mlps"], row["seed"]) for row in rows] == [
        *(("gradient", mlps, seed) for mlps in (2, 4) for seed in (0, 1)),
        *((method, None, seed) for method in ("search", "transformer") for seed in (0, 1)),
    ]
    assert len({row["folder"] for row in rows}) == 8


def test_each_sets_keys_together_and_skip_leaves_runs_out(plan):
    rows = plan(
        SORT + "seed = [0, 1]\nskip = [{seed = 1, max_length = 16}]\n[each]\n"
        "size = [{vocab-size = 8, max-length = 8}, {vocab_size = 12, max_length = 16, method = 'search'}]"
    )
    found = [(row["vocab_size"], row["max_length"], row["method"], row["seed"]) for row in rows]
    assert found == [(8, 8, "gradient", 0), (8, 8, "gradient", 1), (12, 16, "search", 0)]


def test_writing_out_a_default_or_a_name_keeps_the_folder(plan):
    spelled = 'name = "mine"\nvocab_size = 8\nexamples = 20000\nlayers = 3\nrestarts = 1\ncausal = false\nwidth = 32'
    assert plan(SORT)[0]["folder"] == plan(SORT + spelled)[0]["folder"] != plan(SORT + "data_seed = 1")[0]["folder"]


def test_a_dict_plans_what_its_file_would(plan, tmp_path):
    given = {"source": ("sort",), "method": "gradient", "seed": range(2), "layers": np.array([1, 2]), "steps": None}
    given |= {"learning_rate": 1, "each": {"size": [{"max-length": np.int64(6)}]}}
    text = SORT + "seed = [0, 1]\nlayers = [1, 2]\nmax_length = 6\nlearning_rate = 1.0"
    assert tprog.sweep(given, tmp_path, dry_run=True) == plan(text)
    with pytest.raises(tprog.TprogError, match="in Python, a function"):
        tprog.sweep(given | {"source": [(["a"], ["b"])]}, tmp_path)


def test_a_data_file_may_move_but_an_edit_makes_new_runs(plan, tmp_path):
    (tmp_path / "moved").mkdir()
    for path in (tmp_path / "bits.jsonl", tmp_path / "moved" / "bits.jsonl"):
        write_examples(path)
    folder = plan('source = "bits.jsonl"\nmethod = "search"')[0]["folder"]
    assert plan('source = "moved/bits.jsonl"\nmethod = "search"')[0]["folder"] == folder
    write_examples(tmp_path / "bits.jsonl", 41)
    assert plan('source = "bits.jsonl"\nmethod = "search"')[0]["folder"] != folder


def test_a_path_may_start_at_home(plan, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    write_examples(home / "bits.jsonl")
    assert plan('source = "~/bits.jsonl"\ntest = "~/bits.jsonl"\nmethod = "search"')[0]["status"] == "pending"


@pytest.mark.parametrize(
    ("written", "alphabets"),
    [
        ('["x", "y", "z"]', [("x", "y", "z")]),
        ("[0, 1]", [("0", "1")]),
        ('["ab"]', [("ab",)]),
        ('["(", ",", ")"]', [("(", ",", ")")]),
        ('"x,y,z"', [("x", "y", "z")]),
        ('["x y", "x y z"]', [("x", "y"), ("x", "y", "z")]),
        ('[["x", "y"], ["up", "down"]]', [("x", "y"), ("up", "down")]),
    ],
)
def test_a_list_of_symbols_is_one_value(written, alphabets):
    grid = parse_sweep(f'source = "mine.py:same"\nmethod = "search"\nsymbols = {written}', "s.toml", Path()).grid
    assert [symbols_in(run["symbols"]) for run in grid] == alphabets


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_however_it_was_saved(plan, encoding):
    assert plan(f'{SORT}name = "trié"'.replace("\n", "\r\n"), encoding)[0]["name"] == "trié"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SORT + "seeds = [0]", "no key 'seeds'. Did you mean 'seed'?"),
        (SORT + "L = 2", "Did you mean 'layers'?"),
        (SORT + "[each]\nsize = [{max_lenght = 8}]", "Did you mean 'max_length'?"),
        (SORT + "[each]\nseed = [0, 1]", "must be a list of tables"),
        (SORT + "layers = [2, 0]", "for sort by gradient: layers 0 is impossible"),
        (SORT + 'layers = "2"', "layers is '2'. Use a whole number"),
        (SORT + "layers = true", "layers is True"),
        (SORT + "layers = []", "empty list"),
        (SORT + "max_length = 8\nmax-length = 9", "max_length is set twice"),
        (SORT + "input_column = 1.5", "input_column is 1.5. Use text in quotes"),
        (SORT + "each = 1", "each must be one table"),
        (SORT + "[each]\nsize = []", "A list under [each] is empty"),
        (SORT + "skip = {seed = 1}", "skip must be a list of tables"),
        (SORT + "seed = [0, -1]", "seed is -1"),
        (SORT + "vocab_size = [8, 3]", "vocab_size 3 leaves sort no symbols"),
        (SORT + "examples = [100, 2]", "examples is 2"),
        (SORT + "max_length = 600", "holds at most 512"),
        (SORT + "cardinality = 4", "cardinality 4 cannot hold"),
        (SORT + "steps = 5\nepochs = 5", "Give one"),
        (SORT + "time_limit = nan", "above 0"),
        (SORT + 'recipe = "papre"', "Did you mean 'paper'?"),
        (SORT + 'vectors = "glove.txt"', "vectors are for data in natural language"),
        (SORT + "skip = [{layers = 9}]", "matches no run"),
        (SORT + "skip = [{source = 'sort'}]", "leaves out every run"),
        (SORT + 'symbols = "0-9"', "more than one way"),
        (SORT + "examples = 100\ntrain_size = [10, 81]", "train_size is 81, and there are 80"),
        (SORT + "version = 2", "Upgrade tprog"),
        (SORT + "published = 'papers'", "Did you mean 'paper'?"),
        (SORT + "seed = [0", "not valid TOML"),
        (SORT + f"seed = {list(range(500))}\ndata_seed = {list(range(500))}", "more than 200,000 runs"),
        ('source = "srot"\nmethod = "search"', "Did you mean 'sort'?"),
        ('source = "gone.csv"\nmethod = "search"', "There is no file"),
        ('source = "sort"\nmethod = "baseline"', "Did you mean 'transformer'?"),
        ('source = "sort"\nmethod = "transformer"\nheads = 5', "width 64 cannot be shared by 5 heads"),
        ('source = "sort"\nmethod = "transformer"\nwidth = 4096', "over 200,000,000 parameters"),
        ('source = "sort"', "has no method"),
        ('source = "bits.jsonl"\nmethod = "search"\nlanguage = true', "natural language"),
        ('source = "bits.jsonl"\nmethod = "gradient"\nvectors = "gone.txt"', "no vectors file"),
        ('source = "bits.jsonl"\nmethod = "search"\nvocab_size = 8', "data bring their own tokens"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_reported_before_anything_runs(cli, tmp_path, text, message):
    write_examples(tmp_path / "bits.jsonl")
    (tmp_path / "sweep.toml").write_text(text)
    outcome = cli("sweep", tmp_path / "sweep.toml", "--out", tmp_path / "out")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err and "sweep.toml" in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_dry_run_lists_the_chosen_runs_and_writes_nothing(cli, tmp_path):
    out = cli("reproduce", "ablation-1", "--method", "search", "--source", "hist", "--dry-run", "--out", tmp_path).out
    assert "hist 16 16 20000 search 0 2 pending" in " ".join(out.split())
    assert out.splitlines()[-2:] == [
        "9 runs: 9 pending.",
        f"Next: tprog reproduce ablation-1 --method search --source hist --out {tmp_path}",
    ]
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("experiment", "runs"), list(zip(EXPERIMENTS, (285, 15, 71, 185))))
def test_the_published_protocols_have_their_runs(experiment, runs):
    specs = plan_sweep(experiment_file(experiment, "paper", None)).specs
    assert len(specs) == runs
    assert {(spec.method, spec.values["recipe"]) for spec in specs} == {("gradient", "paper")}


@pytest.mark.parametrize(
    ("results", "experiment", "recipe"),
    [
        *((name, name, "default") for name in EXPERIMENTS[:-1]),
        *((f"{name}-thorough", name, "thorough") for name in EXPERIMENTS[:2]),
        ("delft-shape", "ablation-3", "default"),
    ],
)
def test_the_committed_runs_are_among_an_experiments_own(results, experiment, recipe):
    stored = json.loads((Path(__file__).parents[2] / "results" / results / "results.json").read_text())["runs"]
    planned = plan_sweep(experiment_file(experiment, recipe, None)).specs
    assert {run["folder"] for run in stored} <= {spec.folder_name for spec in planned}


def test_a_further_recipe_needs_no_grid_of_its_own(monkeypatch):
    monkeypatch.setitem(RECIPES, "another", RECIPES["default"])
    grid = experiment_file("table-1", "another", None).grid
    assert [(run["method"], run["recipe"]) for run in grid] == [("gradient", "another")] * 8


@pytest.mark.slow
@pytest.mark.parametrize("experiment", ["table-1", "ablation-3"])
def test_a_copied_experiment_plans_the_same_runs(experiment, cli, plan, tmp_path):
    assert plan(cli("reproduce", experiment, "--show").out) == tprog.reproduce(experiment, tmp_path, dry_run=True)


def test_the_language_experiment_needs_only_the_data_that_is_chosen(cli, tmp_path):
    (tmp_path / "mr").mkdir()
    for label in ("pos", "neg"):
        lines = (f"film number {n} is {label} , says critic{n}" for n in range(30))
        (tmp_path / "mr" / f"reviews.{label}").write_text("\n".join(lines))
    assert "--data" in cli("reproduce", "language").err
    assert "eng.train" in cli("reproduce", "language", "--data", tmp_path, "--dry-run").err
    rows = tprog.reproduce("language", tmp_path, data=tmp_path, source="MR", method="transformer", dry_run=True)
    assert {row["name"] for row in rows} == {"MR"}
    default, paper = (
        tomllib.loads(cli("reproduce", "language", "--show", "--recipe", r).out) for r in ("default", "paper")
    )
    assert default["each"]["data"] == paper["each"]["data"]
