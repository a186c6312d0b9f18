"""Runs the examples of each page, in order, in a folder of its own.

A block with `title="FILE"` is written to that file. A `python` block runs, as a doctest if it has prompts. In a
`console` block each `$ tprog` line runs, and the lines under it must occur in its output; `...` matches anything.
An `sh` block needs files that the reader brings, so its `tprog` lines are only parsed.
"""

import doctest
import json
import re
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tprog.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def shows(expected, output):
    output = " ".join(output.split())
    patterns = (".*".join(map(re.escape, " ".join(line.split()).split("..."))) for line in expected)
    return all(re.search(pattern, output) for pattern in patterns)


def run_console(block, cli):
    assert block.startswith("$ ")
    for command in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        line, *expected = command.replace("\\\n", " ").splitlines()
        program, *arguments = shlex.split(line, comments=True)
        assert program == "tprog"
        outcome = cli(*arguments)
        assert outcome.status == 0, f"{line}\n{outcome.err}"
        assert shows(expected, outcome.err + outcome.out), f"{line}\n{outcome.err}{outcome.out}"


def run_python(block, names, page):
    if ">>>" not in block:
        exec(compile(block, page.name, "exec"), names)
        return
    test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def pages_with(*languages):
    pages = [page for page in PAGES if any(block[0] in languages for block in blocks_of(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def notebook_kernel(monkeypatch):
    """Stands in for IPython, and gives the lines of progress that were displayed."""
    lines = []

    def display(shown, **_):
        lines.append(shown["text/plain"])
        return SimpleNamespace(update=display)

    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    return lines


def test_every_block_is_of_a_kind_that_is_checked():
    kinds = {language for page in PAGES for language, title, _ in blocks_of(page) if not title}
    assert {"console", "python", "sh"} <= kinds <= {"console", "python", "sh", "text", "json", ""}
    unmarked = [text for page in PAGES for kind, _, text in blocks_of(page) if kind not in ("console", "python", "sh")]
    assert not [text for text in unmarked if re.search(r"^(\$ )?tprog |>>>", text, re.MULTILINE)]


@pages_with("sh")
def test_shell_commands_exist_with_their_flags(page):
    lines = [line for kind, _, text in blocks_of(page) if kind == "sh" for line in text.splitlines()]
    commands = [shlex.split(part, comments=True) for line in lines for part in line.split(" && ")]
    assert any(commands)
    for program, name, *arguments in (command for command in commands if len(command) > 1):
        if program == "tprog":
            app.commands[name].make_context(name, arguments)
        elif program == "python":
            assert (ROOT / name).exists()


@pytest.mark.slow
@pages_with("console", "python")
def test_examples(page, cli, tmp_path, monkeypatch, in_process_sweeps):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, title, block in blocks_of(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(block, encoding="utf-8")
        elif language == "console":
            run_console(block, cli)
        elif language == "python":
            run_python(block, names, page)


@pytest.mark.slow
def test_the_notebook(tmp_path, monkeypatch, in_process_sweeps, notebook_kernel):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "docs" / "ablations.ipynb").read_text(encoding="utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    assert sum(len(source.splitlines()) for source in sources) < 40
    names, values = {}, []
    for source in sources:
        *statements, last = source.splitlines()
        exec("\n".join(statements), names)
        values.append(exec(last, names) if " = " in last else eval(last, names))
        names["small"] |= {"steps": 2, "heads": 1, "mlps": 0}  # nothing below depends on what is trained
    *sweeps, result, folder = filter(None, values)
    for rows, axis in zip(sweeps, ("V/N", "train_size", "layers"), strict=True):
        assert {row["status"] for row in rows} == {"finished"} and f"<h4>By {axis}</h4>" in rows._repr_html_()
        assert f"{len(rows)}/{len(rows)} runs finished" in notebook_kernel
    assert any(line.startswith("search: step") for line in notebook_kernel)
    assert result.predict([[1, 0, 3]]).tolist() == [[1, 1, 3]] and (folder / "program.py").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_results_page_shows_the_committed_results():
    script = runpy.run_path(str(ROOT / "benchmarks" / "results_page.py"))
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert script["BLOCK"].search(page)
    assert script["rewritten"](page) == page
