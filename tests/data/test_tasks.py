import pytest

from tprog.data.examples import Example, fit_layout
from tprog.data.metrics import percent, score
from tprog.data.sources import SourceOptions, load_source
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.errors import TprogError

PUBLISHED = [
    ("reverse", "0 1 1 3", "3 1 1 0"),
    ("hist", "0 1 0", "2 1 2"),
    ("double-hist", "0 1 1 2", "2 1 1 2"),
    ("sort", "2 10 1", "1 2 10"),
    ("most-freq", "0 1 1 2", "1 0 2"),
    ("dyck1", "( ) ) (", "P T F F"),
    ("dyck2", "( { } ) { ) }", "P P P T P F F"),
    ("induction", "a 1 b 2 b 2 a", "unk - unk - 2 - 1"),
    ("shift", "a b c d", "b c d a"),
    ("swap-case", "a B c", "A b C"),
    ("rle", "a a a b c c", "a 3 b 1 c 2"),
    ("rle-runs", "a a a b c c", "a3 b1 c2"),
    ("addition", "4 7 + 3 8 5", "4 3 2"),
    ("parity", "1 0 1 1", "1"),
    ("count", "3 6", "3 4 5 6"),
]


@pytest.mark.parametrize(("name", "tokens", "output"), PUBLISHED)
def test_answers(name, tokens, output):
    assert [token or "-" for token in TASKS[name].answer(tokens.split())] == output.split()


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("size", [8, 40])
def test_splits_are_disjoint_well_formed_and_seeded(name, size):
    sized = size_task(TASKS[name], 40 if name == "count" else size, size)
    splits = draw_splits(sized, 100, seed=1)
    parts = [splits.dataset.train, splits.dataset.validation, splits.test]
    inputs = {example.tokens for part in parts for example in part}
    assert [len(part) for part in parts] == [80, 10, 10]
    assert len(inputs) == 100
    known = set(map(str, splits.dataset.vocabulary)) if name == "count" else set(sized.symbols)
    assert all(sized.task.well_formed(tokens) and set(tokens) <= known for tokens in inputs)
    assert draw_splits(sized, 100, seed=1).test == splits.test != draw_splits(sized, 100, seed=2).test


def test_says_when_fewer_inputs_exist():
    notes = " ".join(draw_splits(size_task(TASKS["sort"])).notes)
    assert "19,530" in notes
    assert "no more exist" in notes


def test_inputs_that_join_to_one_string_are_distinct():
    splits = load_source(lambda tokens: tokens, SourceOptions(max_length=3, symbols=["1", "11"]))
    assert len(splits.dataset.train + splits.dataset.validation + splits.test) == 6


@pytest.mark.parametrize(
    ("grow", "expected"), [(lambda n: 1, (1, 0)), (lambda n: n + 2, (1, 2)), (lambda n: 2 * n, (2, 0))]
)
def test_layout_fits_the_outputs(grow, expected):
    examples = [Example(("a",) * n, ("b",) * grow(n)) for n in range(1, 8)]
    layout = fit_layout(examples, labelled=False, causal=False, end_marker=False)
    assert (layout.stretch, layout.extra) == expected


def test_scores_count_blanks_and_skip_unscored_positions():
    examples = [Example(("a", "b", "c"), ("x", None)), Example(("a", "b", "c"), ("x", "y"))]
    result = score([["x", "any", None], ["x", "z", None]], examples)
    assert result.summary() == {
        "examples": 2,
        "token_accuracy": 4 / 5,
        "sequence_accuracy": 1 / 2,
        "token_accuracy_without_blanks": 2 / 3,
    }


def test_only_a_perfect_score_reads_100_percent():
    assert [percent(x) for x in (1, 0.999999, 0.29)] == ["100%", "99.99%", "29.00%"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda tokens: [token + 1 for token in tokens], "TypeError"),
        (lambda tokens: None, "returned None"),
        (lambda tokens: [tokens], "Return a list of strings or numbers"),
        (lambda tokens: tokens if len(tokens) > 2 else "x", "one kind"),
        (lambda tokens: [None for _ in tokens], "nothing to learn"),
    ],
)
def test_a_faulty_function_is_explained(function, message):
    with pytest.raises(TprogError, match=message):
        load_source(function, SourceOptions(examples=50))
