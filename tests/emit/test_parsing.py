"""What people write in `program.py` means to tprog what it means to Python, or is refused with its line."""

import ast
import itertools
from dataclasses import replace

import pytest

from tprog.emit import emit_python
from tprog.emit.editing import changes, parse_python, with_current_prelude
from tprog.errors import TprogError
from tprog.program import START, InputFormat, Layout, OutputFormat, Program, Readout, Slope, Votes, WordClass

PLAIN = Program((), "tokens", (0, 1, 2), 4)
INPUTS = [list(row) for length in range(4) for row in itertools.product("012", repeat=length)]
TAGGER = Program(
    (WordClass("kind", "lowercase", (("in", "of"), ("oslo",), ()), 2),),
    Readout(("O", "LOC"), (1, 0), (Votes("kind", ((START, (1, 1)), (1, (0, 25)))), Slope("positions", (0, -1)))),
    None,
)
HELPER = """def helper(t, i):
    twice = 2 * t
    if i == 1:
        return twice
    elif t:
        return 5
    return 6"""


def written(*lines, program=PLAIN, below=""):
    """These lines start at line 3, and the last is what is returned."""
    body = "".join(f"    {line}\n" for line in [*lines[:-1], f"return finish({lines[-1]})"])
    return emit_python(program).text.replace("    return finish(tokens)\n", f"{body}\n{below}\n")


def python_of(text):
    namespace = {"__name__": "program"}
    exec(with_current_prelude(text, parse_python(text)), namespace)
    return namespace["run"]


@pytest.mark.parametrize("program", [PLAIN, Program((), "tokens", None)], ids=["bounded", "open"])
@pytest.mark.parametrize(
    "lines",
    [
        ["count(select(tokens, tokens, lambda key, query: query > key))"],
        ["count(select(positions, positions, lambda k, q: k + 1 == q))"],
        ["count(select(tokens, positions, lambda k, q: k % 2 == q % 2 and not k == 1))"],
        ["count(select(tokens, tokens, lambda k, q: k in {0, 2} or q > 1))"],
        ["count(select(tokens, [2 * i for i in positions], predicate=at_most))"],
        ["same = select(tokens, tokens, equal)", "aggregate(closest(none_of(same), after(positions)), tokens)"],
        ["n = count(select_all(tokens))", "n = [x - i for i, x in enumerate(n)]", "tokens = n", "tokens"],
        ["most = 1", "[min(t, most, 2) if 0 < t <= 1 else t or 7 for t in tokens]"],
        ["[{0: 'zero'}.get(t, t) for t in tokens]"],
        ["count(where([t is not START and t - 1 for t in tokens]))"],
        ["scan(max, 0, tokens, backward=True)"],
        ["[helper(t, i) for t, i in zip(tokens, positions)]"],
    ],
    ids=str,
)
def test_an_edit_means_what_it_does_in_python(program, lines):
    text = written(*lines, program=program, below=HELPER)
    parsed, run = parse_python(text), python_of(text)
    assert [run(row) for row in INPUTS] == [parsed(row) for row in INPUTS]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("x = sorted(tokens)", "`sorted` is not defined.*aggregate_sum"),
        ("x = tokens[::-1]", "cannot stand here. A line sets a variable"),
        ("for t in tokens: pass", "The last line is `return finish"),
        ("x = count(select(tokens, tokens, graeter))", "Did you mean 'greater'"),
        ("x = count(select(tokens, tokens))", r"Write select\(keys, queries, predicate"),
        ("x = aggregate(select(tokens, tokens, less), tokens)", "must be select_closest"),
        ("count = count(before(positions))", "used before this function sets it"),
        ("x = [t for t in tokens if t]", "keeps every position"),
        ("x = [t.upper() for t in tokens]", "A formula may have.*upper"),
        ("x = [t / 2 for t in tokens]", r"Write divide\(a, b\)"),
        ("x = [t + 0.5 for t in tokens]", "whole numbers"),
        ("x = [t + 'a' for t in tokens]", "applies '\\+' to symbols"),
        ("x = [tokens for t in tokens]", "needs one value"),
        ("x = [{1: 2, 1: 3}.get(t, 0) for t in tokens]", "lists 1 twice"),
        ("x = [count(before(positions)) for t in tokens]", "line of its own"),
        ("start = count(before(positions))", "Use another name"),
        ("x = [t >= '1.5' for t in tokens]", "write by_value"),
        ("x = (", "not valid Python"),
    ],
)
def test_a_refusal_gives_the_line_and_what_may_be_written(line, advice):
    with pytest.raises(TprogError, match=f"program.py, line 3: .*{advice}"):
        parse_python(written(line, "tokens"))


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("values[1:]", "values[:0:-1]", "`finish` is not as tprog wrote it"),
        ("import ast,", "import os, ast,", "imports nothing"),
        ("CHECKSUM =", "run = print\nCHECKSUM =", "`run` is defined twice"),
        ("MAX_LENGTH = 4", "MAX_LENGTH = 'many'", "must be of type int"),
        ("def run", "SCORES = {START: 1}\ndef run", "does not know `START` yet"),
        ("def run", "def len(x): return 1\ndef run", "names must differ"),
        ("if __name__", "END_MARKER = True\nif __name__", "Move it above"),
        ("MAX_LENGTH = 4", "MAX_LENGTH = 0", "below 1"),
    ],
)
def test_an_edit_below_the_logic_is_not_passed_over(old, new, advice):
    text = emit_python(PLAIN).text
    with pytest.raises(TprogError, match=advice) as refusal:
        parse_python(text.replace(old, new))
    line = text[: text.index(old)].count("\n") + 1
    assert any(f"line {number}:" in str(refusal.value) for number in (line, line - 1))


def test_settings_are_read_back_and_can_be_edited():
    formats = {"output_format": OutputFormat(", ", "(", ")", "text", (",",)), "input_format": InputFormat(2, "###")}
    program = replace(PLAIN, layout=Layout("last", True, True, 2, 1, ("x",), True), tokenizer="characters", **formats)
    text = emit_python(program).text
    assert parse_python(text) == program
    longer = parse_python(text.replace("MAX_LENGTH = 4", "MAX_LENGTH = 9"))
    assert (longer.max_length, changes(program, longer)) == (9, ["changed MAX_LENGTH"])


def test_reformatting_changes_nothing():
    assert changes(TAGGER, parse_python(ast.unparse(ast.parse(emit_python(TAGGER).text)))) == []


def test_a_deleted_prelude_is_written_again():
    assert python_of(emit_python(PLAIN).text.partition("# The prelude")[0])("1 2") == ["1", "2"]


def test_a_word_moves_to_another_class():
    text = emit_python(TAGGER).text.replace('        "oslo",', '        "oslo", "of",')
    with pytest.raises(TprogError, match="'of' is in class 0 and in class 1"):
        parse_python(text)
    text = text.replace('        "in", "of",', '        "in",')
    assert parse_python(text)("in Of") == python_of(text)("in Of") == ["O", "LOC"] != TAGGER("in Of")


def test_scores_have_labelled_rows_and_columns_and_can_be_edited():
    votes = Votes("tokens", tuple((token, (token, 10 * token + 5, -1)) for token in range(2)))
    text = emit_python(replace(PLAIN, output=Readout(("a", "b", "c"), (0, 0, 0), (votes,)))).text
    assert (
        """
        # value \\ class  "a"  "b"  "c"
        0:              [  0,   5,  -1],
        1:              [  1,  15,  -1],
"""
        in text
    )
    assert parse_python(text.replace("15,  -1]", "15, 99]"))("0 1") == ["b", "c"]
    line = text[: text.index("15,  -1]")].count("\n") + 1
    with pytest.raises(TprogError, match=f"line {line}: Row 1 of tokens needs one whole number for each of the 3"):
        parse_python(text.replace("15,  -1]", "15]"))


def test_plain_comparisons_order_numerals_by_value_in_python_too():
    text = written("count(select(tokens, tokens, lambda k, q: k > q))", program=Program((), "tokens", None))
    assert python_of(text)("9.5 10.5 10") == parse_python(text)("9.5 10.5 10") == ["2", "0", "1"]
