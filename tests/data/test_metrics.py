import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tprog.data.baselines import baselines
from tprog.data.entities import entity_scores, spans, to_iob2
from tprog.data.examples import Dataset, Example
from tprog.data.metrics import split_metrics
from tprog.program import Layout


def examples(*pairs):
    return [Example(tuple(tokens.split()), tuple(output.split())) for tokens, output in pairs]


@pytest.mark.parametrize(
    ("tags", "found"),
    [
        ("B-X I-X O B-Y", [("X", 0, 2), ("Y", 3, 4)]),
        ("I-X I-X B-X", [("X", 0, 2), ("X", 2, 3)]),
        ("B-X I-Y O I-Y", [("X", 0, 1), ("Y", 1, 2), ("Y", 3, 4)]),
        ("S-X B-X E-X I-X", [("X", 0, 1), ("X", 1, 3), ("X", 3, 4)]),
        ("B-a-b I-a-b", [("a-b", 0, 2)]),
    ],
)
def test_spans_follow_conlleval(tags, found):
    assert spans(tags.split()) == found


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["O", *(f"{edge}-{kind}" for edge in "BIES" for kind in "XY")])))
def test_rewriting_as_iob2_keeps_the_entities(tags):
    assert spans(to_iob2(tags)) == spans(tags)
    assert all(tag[0] in "BIO" for tag in to_iob2(tags))


def scored_baselines(train, test, layout):
    return baselines(Dataset(tuple(train), (), layout, None, 10), test)


def test_an_entity_needs_its_type_and_both_ends():
    answer = ["B-X", "I-X", "O", "B-Y", "B-X"]
    scores = entity_scores([["B-X", "O", "B-X", "I-Y", "B-X"]], [answer])
    assert (scores["precision"], scores["recall"], scores["f1"]) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert scores["by_type"]["Y"] == {"precision": 1, "recall": 1, "f1": 1, "support": 1}


def test_only_entity_tags_are_scored_as_entities():
    assert split_metrics([["B-X", "O"]], examples(("a b", "B-X O")), Layout())["entities"]["f1"] == 1
    assert "entities" not in split_metrics([["E", "O"]], examples(("a b", "E O")), Layout())


def test_the_confusion_table_has_a_row_for_each_true_label():
    metrics = split_metrics([["x"], ["y"], ["y"]], examples(("a", "x"), ("b", "x"), ("c", "y")), Layout("pooled"))
    assert metrics["confusion"] == {"labels": ["x", "y"], "counts": [[1, 1], [0, 1]]}


def test_baselines_for_tags():
    found = scored_baselines(
        examples(("a b c", "x y y"), ("a a", "x y"), ("a", "x")), examples(("a b", "x y")), Layout()
    )
    assert {name: scores["token_accuracy"] for name, scores in found.items()} == {"most_common": 0.5, "unigram": 1}


def test_baselines_for_classes():
    train = examples(("good fun", "+"), ("good", "+"), ("dull dull", "-"))
    found = scored_baselines(train, examples(("dull new", "-"), ("fun", "+")), Layout("pooled"))
    assert {name: scores["token_accuracy"] for name, scores in found.items()} == {"most_common": 0.5, "bag_of_words": 1}


def test_the_commonest_output_can_be_the_blank():
    found = scored_baselines(examples(("a a a a", "a")), examples(("b b b b", "b")), Layout())
    assert {name: scores["token_accuracy"] for name, scores in found.items()} == {
        "most_common": 0.75,
        "most_common_token": 0,
    }


def test_in_strict_iob2_a_stray_inside_tag_opens_no_entity():
    scores = entity_scores([["B-X", "I-X", "O", "I-Y", "B-X", "I-Y"]], [["B-X", "I-X", "O", "B-Y", "B-X", "O"]])
    assert (scores["precision"], scores["recall"]) == (3 / 4, 1)
    assert (scores["strict"]["precision"], scores["strict"]["recall"]) == (1, 2 / 3)


@pytest.mark.parametrize("answer", ["I-X I-X O", "B-X E-X O"])
def test_other_schemes_have_no_strict_iob2_score(answer):
    assert "strict" not in entity_scores([answer.split()], [answer.split()])
