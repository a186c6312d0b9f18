"""What each released format version wrote must keep opening. Never make an archive in `stored/` again: add one."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import tprog
from tprog.store.manifest import MANIFEST
from tprog.store.runs import NETWORK_EXAMPLES, Run
from tprog.store.workspace import open_workspace

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    """For each folder of version 1, an input and what it gave when it was written."""
    zipfile.ZipFile(STORED / "version-1.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("outputs.json").read_text())


@pytest.mark.parametrize("folder", ["searched", "trained", "classifier", "tagger", "paper-tagger"])
@pytest.mark.slow
def test_a_run_opens_whole(outputs, folder, cli):
    tokens, output = outputs[folder]
    assert tprog.run(folder, tokens) == output
    for command in (["verify", "--quick"], ["evaluate"], ["pick"], ["report"]):
        assert cli(command[0], folder, *command[1:]).status == 0, command


@pytest.mark.parametrize("folder", ["searched", "standard"])
def test_weights_give_what_they_gave(outputs, folder):
    tokens, output = outputs[folder]
    assert tprog.load_weights(folder)(tokens.split()) == output


@pytest.mark.filterwarnings("ignore:The program was")
@pytest.mark.slow
def test_version_2_opens_whole(tmp_path, cli):
    zipfile.ZipFile(STORED / "version-2.zip").extractall(tmp_path)
    program, weights = tprog.load(folder := tmp_path / "doubled"), tprog.load_weights(folder)
    assert (program("50 -1"), program([]), program.checked.edited) == (["100", "-2", "0"], ["0"], False)
    assert (weights("9 2"), weights([])) == (["18", "4", "0"], ["0"])
    for command in (["verify", "--quick"], ["evaluate"], ["pick"], ["report"]):
        assert cli(command[0], folder, *command[1:]).status == 0, command


def test_scans_of_version_2_open(tmp_path):
    zipfile.ZipFile(STORED / "version-2.zip").extractall(tmp_path)
    assert tprog.run(tmp_path / "scans", "1 2 0 1") == ["5", "5", "3", "4"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The program was not")
def test_a_sort_of_version_2_keeps_its_order_its_claim_and_its_proof(tmp_path):
    zipfile.ZipFile(STORED / "version-2-sort.zip").extractall(tmp_path)
    program = tprog.load(tmp_path)
    assert (program("9.5 10.5 3.5"), program.checked.edited) == (["10.5", "3.5", "9.5"], False)
    assert "it equals sort" in tprog.report(tmp_path).read_text("utf-8")
    assert tprog.verify(tmp_path, quick=True).agree
    assert tprog.compile(tmp_path, vocabulary="9.5 10.5", max_length=2).model("9.5 10.5") == ["10.5", "9.5"]
    assert tprog.pick(tmp_path, 0, tmp_path / "picked").metrics["exact"]


def test_a_stored_proof_is_still_shown(tmp_path, cli):
    zipfile.ZipFile(STORED / "version-2.zip").extractall(tmp_path)
    assert cli("report", tmp_path / "proved").status == 0
    assert "it equals parity on every input of any length" in (tmp_path / "proved/report.html").read_text("utf-8")


@pytest.mark.slow
def test_realistic_weights_a_baseline_and_a_decompiled_run_open(tmp_path, cli):
    zipfile.ZipFile(STORED / "version-2.zip").extractall(tmp_path)
    weights = tprog.load_weights(tmp_path / "realistic")
    (variable,) = weights.config.variables
    assert (weights("a b a"), variable.name, variable.layer) == (["2", "1", "2"], "hist", 0)
    assert ("blocks.0.mlp", "unembed") in weights.config.edges
    assert len(Run(tmp_path / "network").examples(NETWORK_EXAMPLES)) == 39
    assert cli("report", tmp_path / "decompiled").status == 0
    assert "1 used" in (tmp_path / "decompiled/report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_generator_of_version_2_opens_whole(tmp_path, cli):
    zipfile.ZipFile(STORED / "version-2.zip").extractall(tmp_path)
    assert tprog.run(folder := tmp_path / "generator", "2 4") == tprog.load_weights(folder)("2 4") == ["2", "3", "4"]
    for command in (["verify", "--quick"], ["evaluate"], ["pick"], ["report"]):
        assert cli(command[0], folder, *command[1:]).status == 0, command


@pytest.mark.slow
def test_the_papers_tagger_and_a_stopped_population_of_version_2_open(tmp_path):
    zipfile.ZipFile(STORED / "version-2.zip").extractall(tmp_path)
    tagger = tprog.load(tmp_path / "numberless")
    assert tagger("room 7 now") == ["O", "B-NUM", "O"] and len(tagger.ranking.operations) == len(tagger.operations)
    earlier = json.loads((tmp_path / "population/metrics.json").read_text())
    sizes = {"vocab_size": 5, "max_length": 5, "examples": 100, "shape": tprog.Shape(1, 2, 2), "steps": 40}
    resumed = tprog.learn("hist", tmp_path / "population", population=3, refine=False, resume=True, **sizes).metrics
    assert (earlier["finished"], resumed["finished"], resumed["curve"][0]) == (False, True, earlier["curve"][0])


@pytest.mark.slow
def test_a_stopped_run_resumes(outputs):
    sizes = {"vocab_size": 5, "max_length": 5, "examples": 100, "shape": tprog.Shape(1, 2, 2)}
    earlier = json.loads(Path("stopped/metrics.json").read_text())
    resumed = tprog.learn("hist", "stopped", steps=40, refine=False, resume=True, **sizes).metrics
    assert (earlier["finished"], resumed["finished"]) == (False, True)
    assert resumed["curve"][0] == earlier["curve"][0]


def test_a_sweep_finds_its_finished_runs(outputs):
    stored = json.loads(Path("swept/results.json").read_text())["runs"]
    rows = tprog.sweep("sweep.toml", "swept", dry_run=True)
    assert [{key: row[key] for key in run} for row, run in zip(rows, stored, strict=True)] == stored


def test_a_claim_still_matches_the_hash_of_its_program():
    checked = tprog.load(STORED / "claim-1").checked
    assert (checked.shortest, checked.longest, checked.edited) == (1, 7, False)


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_without_a_manifest_is_replaced_but_for_the_users_files(tmp_path, version):
    zipfile.ZipFile(STORED / f"version-{version}.zip").extractall(tmp_path)
    for folder in {path.parent for path in tmp_path.glob("*/*.json")} - {tmp_path / "swept"}:
        (folder / "notes.json").write_text("mine")
        with open_workspace(folder, overwrite=True) as workspace, workspace.publishing():
            pass
        assert {path.name for path in folder.iterdir()} == {"notes.json", MANIFEST}, folder


def test_a_finished_run_without_a_manifest_is_known_by_its_source_and_spared(outputs):
    source = Run(Path("searched")).metrics()["source"]
    folder = shutil.copytree("searched", Path("runs", f"{source}-2"))
    with open_workspace(None, source, overwrite=True) as workspace, workspace.publishing(finished=False):
        pass
    assert workspace.saved == folder / "unfinished/best"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_an_edit_to_a_program_of_the_first_release_is_noticed(outputs):
    path = Path("searched/program.json")
    assert not any(Run(file.parent).edit() for file in Path().rglob("program.py"))
    assert not any(tprog.load(folder).checked.edited for folder in ("searched", "trained", "classifier", "tagger"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"output": "positions"}))
    assert tprog.load("searched").checked.edited


@pytest.mark.filterwarnings("ignore:The program was")
@pytest.mark.parametrize("reported", [False, True])
def test_an_edit_to_an_earlier_program_py_takes_effect_in_its_own_order(tmp_path, reported):
    zipfile.ZipFile(STORED / "version-2-sort.zip").extractall(tmp_path)
    if reported:  # which gives it a manifest
        tprog.report(tmp_path)
    assert Run(tmp_path).edit() is None
    edit(tmp_path / "program.py", "less", "greater")
    assert tprog.run(tmp_path, "9.5 10.5 3.5") == ["9.5", "3.5", "10.5"]
    with pytest.raises(tprog.TprogError, match="earlier tprog"):
        tprog.load(shutil.copy(tmp_path / "program.py", tmp_path / "alone.py"))


def test_a_word_of_an_earlier_tagger_can_be_moved(outputs):
    edit(Path("tagger/program.py"), '        "saw",', '        "seen",')
    assert Run(Path("tagger")).edit().changes == ["changed word_kind"]


def test_a_refined_program_opens_as_refined(outputs):
    assert [Run(Path(folder)).metrics()["method"] for folder in ("trained", "stopped")] == ["refined", "gradient"]


def test_splits_that_were_not_held_out_open_as_none(outputs):
    path = Path("searched/metrics.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"not_held_out": ["validation", "test"]}))
    metrics = Run(path.parent).metrics()
    assert (metrics["validation"], metrics["test"], "not_held_out" in metrics) == (None, None, False)
    assert tprog.pick("searched", 1, "picked").metrics["test"] is None


@pytest.fixture
def version_3(tmp_path, monkeypatch):
    zipfile.ZipFile(STORED / "version-3.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["sorted", "repeated", "few", "decompiled", "spared/unfinished/best"])
def test_a_run_of_version_3_opens_whole(version_3, cli, folder):
    assert not tprog.load(folder).checked.edited and Run(Path(folder)).edit() is None
    for command in (["evaluate"], ["pick"], ["report"]):
        assert cli(command[0], folder, *command[1:]).status == 0, command


@pytest.mark.filterwarnings("ignore:The program was")
def test_programs_and_weights_of_version_3_give_what_they_gave(version_3):
    assert tprog.run("sorted", "9.5 10.5 3.5") == ["3.5", "9.5", "10.5"]
    assert tprog.run("compiled", "10.5 9.5") == tprog.load_weights("compiled")("10.5 9.5") == ["9.5", "10.5"]
    assert (tprog.load("compiled").checked.longest, tprog.load("compiled").checked.edited) == (5, False)
    assert tprog.run("repeated", "3 1") == ["3", "3", "3", "1"]
    assert tprog.load_weights("cramped")("1 2") == ["1", "2", "2"]
    with pytest.raises(tprog.TprogError, match="has room for"):
        tprog.run("cramped", "2 2")
    assert tprog.run("uncased", "Cat dog") == ["0", "1"]
    assert Run(Path("decompiled")).metrics()["model"]["attention"]["heads"][0]["layer"] == 0
    assert Run(Path("few")).metrics()["test"] is None


@pytest.mark.slow
def test_a_folder_of_version_3_keeps_its_proof_and_its_stopped_run_resumes(version_3):
    assert "it equals spec.py:hist" in tprog.report("spared").read_text("utf-8")
    resumed = tprog.learn("reverse", "spared", resume=True, vocab_size=5, max_length=5, examples=100, threads=1)
    assert (resumed.folder, resumed("0 1")) == (Path("spared"), ["1", "0"])
    assert not any(Path("spared", name).exists() for name in ("unfinished", "edited", "proofs.json"))


@pytest.mark.slow
def test_a_short_model_opens_and_its_stopped_run_resumes(tmp_path, monkeypatch):
    zipfile.ZipFile(STORED / "version-3-short.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert tprog.load_model("trained").program()("0 1 0") == tprog.run("trained", "0 1 0") == ["2", "1", "2"]
    assert "models were exact" in tprog.report("trained").read_text("utf-8")
    settings = {
        "recipe": "short",
        "vocab_size": 5,
        "max_length": 5,
        "examples": 100,
        "population": 4,
        "restarts": 3,
        "threads": 1,
    }
    assert tprog.learn("reverse", "stopped", resume=True, **settings).metrics["finished"]


def test_weights_of_version_4_open_with_their_pairs_and_subspaces(tmp_path):
    zipfile.ZipFile(STORED / "version-4-weights.zip").extractall(tmp_path)
    model = tprog.load_weights(tmp_path / "weights")
    assert (model("a b a"), model.matrix("hist").rows) == (["2", "1", "2"], ["0", "1", "2", "3"])
    assert (len(model.config.edges), len(model.config.edge_effects), model.pairs[0]["clean"]) == (4, 4, ["a", "b", "a"])


@pytest.mark.filterwarnings("ignore:The program was")
def test_an_edited_run_and_a_lone_program_py_open_with_their_formats(tmp_path):
    zipfile.ZipFile(STORED / "version-3-edited.zip").extractall(tmp_path)
    assert Run(run := tmp_path / "descending").edit().changes == ["changed rank"] and Run(run).metrics()["exact"]
    assert (tprog.run(run, "0 2 1"), tprog.run(run / "program.json", "0 2 1")) == (["2", "1", "0"], ["0", "1", "2"])
    for name in ("alone.py", "alone.json"):
        program = tprog.load(tmp_path / name)
        assert program.output_format.text(program("a|b ###")) == "(A| B)"


def test_an_evaluated_edit_opens_with_its_own_figures_and_the_earlier_ones(tmp_path):
    zipfile.ZipFile(STORED / "version-3-evaluated.zip").extractall(tmp_path)
    program = tprog.load(tmp_path)
    assert (program("0 2 1"), program.notes_on([0, 2, 1])) == (["2", "1", "0"], [])
    assert program.description == "Edited. Right on 50 of 50 examples from spec.py:down."
    assert Run(tmp_path).metrics()["rule"] == tprog.load(tmp_path / "program.json").checked.rule == "sort(x)"
