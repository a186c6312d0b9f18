"""What a command does not do again each time that it starts."""

import subprocess
import sys

import jinja2
import pytest

from tprog import rasp
from tprog.view import pages

KERNEL = """
import sys
import numpy as np
from tprog.jit import cached_jit

@cached_jit
def doubled(numbers):
    return np.sort(numbers) * 2

print(doubled(np.array([2, 1])), "numba.np.polynomial.polynomial_core" in sys.modules)
"""


@pytest.mark.slow
def test_a_cached_kernel_runs_without_the_compiler(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    outputs = [subprocess.check_output([sys.executable, tmp_path / "kernel.py"], text=True) for _ in range(2)]
    assert outputs == ["[2 4] True\n", "[2 4] False\n"]


@pytest.mark.parametrize("is_writable", [True, False])
def test_templates_are_compiled_once_if_they_can_be_kept(is_writable, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "__file__", str(tmp_path / ("" if is_writable else "missing") / "pages.py"))
    monkeypatch.setattr(pages, "_environment", pages._environment.__wrapped__)
    program = rasp.to_program(rasp.library.hist())
    first = program._repr_html_()
    if is_writable:
        monkeypatch.setattr(jinja2.Environment, "compile", None)
    assert program._repr_html_() == first
