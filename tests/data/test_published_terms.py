import itertools

import pytest

import tprog
from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions, load_source
from tprog.errors import TprogError


def share_never_failing(splits):
    unfailed = [example.output for example in splits.dataset.train if example.output[-1] != "F"]
    return len(unfailed) / len(splits.dataset.train)


def test_the_authors_balanced_inputs_fill_the_whole_length():
    ours, theirs = (load_source("dyck2", SourceOptions(examples=1000, as_published=flag)) for flag in (False, True))
    assert share_never_failing(ours) < 0.25 < 0.4 < share_never_failing(theirs)
    assert "authors' script" in theirs.notes[-1]


def test_the_reproductions_inputs_for_rle_runs_are_uniform():
    def share_of_repeats(splits):
        pairs = [pair for example in splits.dataset.train for pair in itertools.pairwise(example.tokens)]
        return sum(first == second for first, second in pairs) / len(pairs)

    ours, theirs = (load_source("rle-runs", SourceOptions(examples=600, as_published=flag)) for flag in (False, True))
    assert share_of_repeats(theirs) == pytest.approx(1 / 6, abs=0.03) and share_of_repeats(ours) > 0.25
    assert "uniformly" in theirs.notes[-1]


def sentences(lengths):
    return [([f"w{n}"] * length, ["O"] * length) for n, length in enumerate(lengths)]


def test_long_sentences_are_left_out_with_a_note():
    options = {"reading": ReadOptions(language=True), "as_published": True}
    splits = load_source(sentences([30, 31] * 100), SourceOptions(**options))
    parts = splits.dataset.train, splits.dataset.validation, splits.test
    assert [len(example.tokens) for part in parts for example in part] == [30] * 100
    assert "more than 30 tokens are left out: 100" in splits.notes[-1]
    with pytest.raises(TprogError, match="--no-as-published"):
        load_source(sentences([31] * 100), SourceOptions(**options))


@pytest.mark.parametrize(
    ("options", "is_published"),
    [({}, False), ({"recipe": "paper"}, True), ({"recipe": "paper", "as_published": False}, False)],
)
@pytest.mark.slow
def test_the_recipe_decides_unless_told(options, is_published):
    result = tprog.learn("dyck1", examples=100, shape=tprog.Shape(1, 1, 0), steps=1, refine=False, **options)
    assert any("authors' script" in note for note in result.metrics["notes"]) == is_published
