import itertools
import json
from random import Random

import numpy as np
import pytest

from tprog.data.examples import Example
from tprog.data.readers import ReadOptions, SourceOptions, read_examples, read_splits
from tprog.errors import TprogError
from tprog.program import TOKENS, Layout, Program
from tprog.program.spelling import split_into_words
from tprog.program.values import token_of

INPUTS = [list(tokens) for length in (1, 2, 3, 4) for tokens in itertools.product("abc", repeat=length)]
REVERSED = [(tokens, tokens[::-1]) for tokens in INPUTS]


def sentences(count):
    """Made-up words whose frequencies fall as those of real ones do."""
    random = Random(0)
    words = ["".join(random.choices("aeioulmnst", k=5)) for _ in range(500)]
    return [random.choices(words, [1 / rank for rank in range(1, 501)], k=random.randint(3, 9)) for _ in range(count)]


def test_missing_splits_are_seeded_tenths_that_share_no_input():
    splits = read_splits(REVERSED * 2)
    train, validation, test = ({e.tokens for e in part} for part in (*_learnable(splits), splits.test))
    assert (len(train), len(validation), len(test), len(train | validation | test)) == (96, 12, 12, 120)
    assert read_splits(REVERSED * 2).test == splits.test != read_splits(REVERSED * 2, SourceOptions(data_seed=1)).test


def _learnable(splits):
    return splits.dataset.train, splits.dataset.validation


def test_given_splits_are_kept_and_their_overlap_noted():
    splits = read_splits(REVERSED, SourceOptions(test=[(["z", "a"], ["a", "z"]), REVERSED[5]]))
    assert splits.test[0] == Example(("z", "a"), ("a", "z"))
    assert splits.dataset.vocabulary == ("a", "b", "c", "z")
    assert "The training data also hold 1 of the 2 test inputs." in splits.notes


@pytest.mark.parametrize(
    ("answer", "layout"),
    [
        (lambda tokens: tokens[1:], Layout("each", end_marker=True)),
        (lambda tokens: tokens * 2, Layout("each", end_marker=True, stretch=2)),
        (lambda tokens: [None, *tokens[1:]], Layout("each", end_marker=True)),
        (lambda tokens: [len(tokens)], Layout("last", end_marker=True)),
        (lambda tokens: "a" in tokens, Layout("last", end_marker=True)),
    ],
)
def test_the_layout_fits_the_outputs(answer, layout):
    assert read_splits([(tokens, answer(tokens)) for tokens in INPUTS]).dataset.layout == layout


def test_causal_data_have_no_end_marker():
    assert read_splits(REVERSED, SourceOptions(causal=True)).dataset.layout == Layout("each", causal=True)


def test_long_examples_are_left_out_with_a_note():
    splits = read_splits(REVERSED, SourceOptions(max_length=3))
    assert splits.dataset.max_length == 3
    assert "Left out 81 examples of more than 3 tokens (the first at the train data, row 39)." in splits.notes


def test_an_empty_input_is_an_example_unless_its_row_looks_unfilled():
    for seed in range(8):
        assert read_splits([*REVERSED, ([], ["x"])], SourceOptions(data_seed=seed)).dataset.train[-1].output == ("x",)
    labelled = [(" ".join(words), "long one" if len(words) > 5 else "short") for words in sentences(100)]
    assert "Left out 1 example with an empty input" in " ".join(read_splits([*labelled, ("", "short")]).notes)


def test_contradictions_are_an_error_unless_they_are_few(tmp_path):
    def saved(pairs):
        (tmp_path / "a.jsonl").write_text("".join(json.dumps({"input": a, "output": b}) + "\n" for a, b in pairs))
        return tmp_path / "a.jsonl"

    with pytest.raises(TprogError, match="line 5 and line 7 give the input 'a b' the outputs 'b a' and 'a b'"):
        read_splits(saved([*REVERSED[:6], (["a", "b"], ["a", "b"])]))
    assert any("line 5 and line 121" in note for note in read_splits(saved([*REVERSED, (["a", "b"], ["a"])])).notes)
    unscored = read_splits(saved([*REVERSED[:6], (["a", "b"], [None, "a"])]))
    assert not any(note.startswith("Kept") for note in unscored.notes)


@pytest.mark.parametrize("count", [1, 3, 49])
def test_few_examples_are_all_learned_from(count):
    splits = read_splits(REVERSED[:count])
    assert len(splits.dataset.train) == count
    assert splits.test is splits.dataset.validation is splits.dataset.train
    assert "none is held out" in splits.notes[-1]
    assert len(read_splits(REVERSED[:50]).dataset.train) == 40


def test_language_is_told_from_symbols():
    labelled = [(" ".join(words), "long one" if len(words) > 5 else "short") for words in sentences(100)]
    dataset = read_splits(labelled).dataset
    assert (dataset.vocabulary, dataset.layout, dataset.tokenizer) == (None, Layout("pooled"), "words")
    assert dataset.classes == ("long one", "short")
    assert read_splits([(words, [word[0] for word in words]) for words in sentences(100)]).dataset.vocabulary is None
    assert read_splits([(words, words[::-1]) for words in sentences(100)]).dataset.vocabulary is not None
    assert read_splits(labelled, SourceOptions(reading=ReadOptions(language=False))).dataset.vocabulary is not None
    symbols = [[f"w{Random(n * 9 + i).randrange(3000)}" for i in range(5)] for n in range(300)]
    assert read_splits([(tokens, tokens[0][-1]) for tokens in symbols]).dataset.vocabulary is not None


def test_examples_for_a_program_are_split_as_its_own_were():
    program = Program((), TOKENS, ("ab", "cd"))
    assert read_examples([("ab", "ab")], program=program)[0] == (Example(("ab",), ("ab",)),)
    assert read_examples([("ab", "ab")])[0] == (Example(("a", "b"), ("a", "b")),)


@pytest.mark.slow
def test_pandas_frames():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"Input": ["NA 007", "b a"], "Label": [1, 0]})
    assert read_examples(frame)[0] == (Example(("NA", "007"), ("1",)), Example(("b", "a"), ("0",)))
    with pytest.raises(TprogError, match=r"row 1 has no input.*keep_default_na"):
        read_examples(pandas.DataFrame({"input": ["a b", None], "label": ["x", "y"]}))


@pytest.mark.slow
def test_hugging_face_data_sets_by_object_and_by_name(tmp_path):
    datasets = pytest.importorskip("datasets")
    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-PER"]))
    features = datasets.Features({"tokens": datasets.Sequence(datasets.Value("string")), "ner_tags": tags})
    rows = [{"tokens": words, "ner_tags": [1] + [0] * (len(words) - 1)} for words in sentences(30)]
    train, test = (datasets.Dataset.from_list(part, features=features) for part in (rows[:25], rows[25:]))
    datasets.DatasetDict(train=train, test=test).save_to_disk(str(tmp_path / "saved"))
    splits = read_splits(f"hf:{tmp_path / 'saved'}")
    assert splits.test == read_examples(test)[0]
    assert splits.test[0].output[:2] == ("B-PER", "O")
    test.to_parquet(tmp_path / "test.parquet")
    for source in (test, tmp_path / "test.parquet"):
        assert read_examples(source)[0] == splits.test
        assert read_examples(source, ReadOptions(keep_labels=True))[0][0].output[:2] == ("1", "0")
    assert list(map(len, _learnable(splits))) == [25, 25]
    (tmp_path / "empty").mkdir()
    with pytest.raises(TprogError, match="Cannot load hf:"):
        read_splits(f"hf:{tmp_path / 'empty'}")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Mr. O'Neil didn't pay $3,000.50 (in the U.S.).", "Mr. O'Neil did n't pay $ 3,000.50 ( in the U.S. ) ."),
        ('John\'s "co-op"... see http://a.b/c.', 'John \'s " co-op " ... see http://a.b/c .'),
        ("cafe\u0301, हिन्दी।", "cafe\u0301 , हिन्दी ।"),
    ],
)
def test_the_word_tokenizer_splits_raw_text_and_keeps_split_text(text, tokens):
    assert split_into_words(text) == tokens.split() == split_into_words(tokens)


def test_booleans_and_numbers_have_one_spelling_from_any_source(saved):
    values = [True, 0.5, 9.0, 12]
    row = {"input": ["a"], "output": values}
    printed = f'input,output\na,"{values}"\n'
    sources = [[row], [(["a"], [np.array(value)[()] for value in values])], saved(json.dumps(row)), saved(printed, "a")]
    for source in sources:
        assert read_examples(source)[0][0].output == tuple(map(token_of, values))
