import subprocess
import sys

import pytest
from random_programs import random_inputs, random_program
from view.samples import AWKWARD, AWKWARD_PROGRAM, AWKWARD_SHOWN, IDENTITY, REVERSE, make_run

from tprog.errors import TprogError
from tprog.view.figures import attention_figure, circuit_figure, residual_figure

pytestmark = pytest.mark.filterwarnings("error:Glyph")


def texts(figure):
    return {text.get_text() for text in figure.axes[0].texts}


def assert_nothing_is_cut_off(figure):
    figure.draw_without_rendering()
    for text in figure.axes[0].texts:
        assert all(figure.bbox.contains(*corner) for corner in text.get_window_extent().corners()), text


@pytest.mark.slow
def test_figures_save_in_each_format(tmp_path):
    folder = make_run(tmp_path, REVERSE)
    figures = attention_figure(folder, "a b"), residual_figure(folder, "a b"), circuit_figure(folder)
    for figure, (suffix, start) in zip(figures, {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}.items()):
        figure.savefig(path := tmp_path / f"figure.{suffix}")
        assert path.read_bytes().startswith(start)
        assert any("flipped" in text for text in texts(figure))


def test_attention_fills_the_cells_that_are_read():
    figure = attention_figure(REVERSE, "a b c", ["flipped"])
    assert figure.axes[0].collections[0].get_array().nonzero()[1].tolist() == [3, 2, 1]
    assert figure.axes[0].collections[0].get_array().sum(axis=1).tolist() == [0, 1, 1, 1]
    assert "positions[key] == mirror[query]" in texts(figure) and "the number of keys" not in texts(figure)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_awkward_tokens_are_neither_parsed_nor_lost():
    needs_other_fonts = {"👩\u200d🔬", "漢字"}
    for figure in (attention_figure(AWKWARD_PROGRAM, AWKWARD), residual_figure(AWKWARD_PROGRAM, AWKWARD)):
        assert_nothing_is_cut_off(figure)
        assert set(AWKWARD_SHOWN) - needs_other_fonts <= texts(figure)
        assert {"漢字", "\\u6f22\\u5b57"} & texts(figure)
        assert not any(text.get_parse_math() for text in figure.axes[0].texts)


@pytest.mark.parametrize("seed", range(5))
def test_random_programs_fit_their_figures(seed):
    program = random_program(seed)
    tokens = random_inputs(program, seed)[0]
    assert_nothing_is_cut_off(circuit_figure(program))
    assert_nothing_is_cut_off(residual_figure(program, tokens))
    if any(hasattr(operation, "selector") for operation in program.operations):
        assert_nothing_is_cut_off(attention_figure(program, tokens))


def test_the_identity_is_drawn():
    assert {"tokens", "return"} <= texts(circuit_figure(IDENTITY))
    assert {"tokens", "a"} <= texts(residual_figure(IDENTITY, "a"))
    with pytest.raises(TprogError, match="no attention head"):
        attention_figure(IDENTITY, "a")


def test_an_unknown_head_and_a_long_input_get_messages():
    with pytest.raises(TprogError, match="Did you mean 'flipped'"):
        attention_figure(REVERSE, "a", ["fliped"])
    with pytest.raises(TprogError, match="limit is 128"):
        residual_figure(REVERSE, "a " * 128)


@pytest.mark.slow
def test_pyplot_is_left_alone(tmp_path):
    script = "import sys, tprog; tprog.circuit_figure(sys.argv[1])._repr_png_(); print(*sys.modules)"
    command = [sys.executable, "-c", script, str(make_run(tmp_path, REVERSE))]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "matplotlib" in loaded and "matplotlib.pyplot" not in loaded
