"""Entity tags in any spelling, and labels that are not what they seem."""

import json

import pytest

from tprog.data.entities import are_entity_tags, entity_scores
from tprog.data.readers import SourceOptions, read_examples, read_splits
from tprog.errors import TprogError

TEXTS = ["a fine meal", "the soup was cold", "we will be back", "never again", "kind staff", "far too loud"]


def reviews(*labels):
    return [{"text": text, "label": labels[n % len(labels)]} for n, text in enumerate(TEXTS)]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "tags",
    [
        "S-PER O B-LOC M-LOC E-LOC",
        "U-PER O B-LOC I-LOC L-LOC",
        "B_PER O B_LOC I_LOC I_LOC",
        "b-per o b-loc i-loc i-loc",
        "PER-B O LOC-B LOC-I LOC-I",
        "PER O LOC LOC LOC",
        "B O B I I",
        "S O B M E",
    ],
)
def test_any_plain_spelling_of_spans_is_scored_as_entities(saved, tags):
    content = "".join(f"{word} {tag}\n" for word, tag in zip(["Ada", "saw", "Rio", "de", "Oro"], tags.split()))
    answers = [example.output for example in read_examples(saved(f"{content}\n{content}"))[0]]
    assert are_entity_tags(answers[0])
    scores = entity_scores([(*answer[:4], answer[1]) for answer in answers], answers)
    assert (scores["support"], scores["recall"]) == (4, 0.5)


@pytest.mark.parametrize("tags", ["E O", "NOUN VERB", "N V O D", "A B I", "0 1 2", "S M L"])
def test_other_labels_are_not(tags):
    assert not are_entity_tags(tags.split())


def test_middle_tags_become_inside_tags(read):
    assert read("Rio B-LOC\nde M-LOC\nOro E-LOC\n\nAda S-PER\nleft O\n")[0][0][1] == "B-LOC I-LOC I-LOC"


def test_minus_100_among_class_numbers_is_unscored(read):
    content = json_lines({"tokens": ["[CLS]", name, "left"], "labels": [-100, 1, 0]} for name in ("Ada", "Jon"))
    examples, notes = read(content)
    assert examples[0][1] == "None 1 0"
    assert "(0, 1)" in notes and "Took -100 as unscored" in notes
    assert read(content, keep_labels=True)[0][0][1] == "-100 1 0"


def test_minus_100_among_negative_numbers_is_a_number(read):
    assert read(json_lines([{"input": [100, 3], "output": [-100, -3]}]))[0] == [("100 3", "-100 -3")]


def test_a_test_file_labelled_minus_one_has_no_labels(saved):
    with pytest.raises(TprogError, match=r"Every label in \S+data is -1.*run DIR --file"):
        read_splits(reviews(1, 0), SourceOptions(test=saved(json_lines(reviews(-1)))))


@pytest.mark.parametrize("label", [None, ""])
def test_a_test_file_with_empty_labels_has_none(saved, label):
    with pytest.raises(TprogError, match=r"has no labels.*run DIR --file"):
        read_splits(reviews(1, 0), SourceOptions(test=saved(json_lines(reviews(label)))))


def test_a_test_files_first_row_is_an_example_if_it_has_a_training_label(saved):
    assert (
        len(read_splits(reviews("pos", "neg"), SourceOptions(test=saved("Superb,pos\nso very dull,neg\n"))).test) == 2
    )


def test_a_split_labelled_minus_one_is_left_out():
    splits = read_splits({"train": reviews(1, 0), "test": reviews(-1)})
    assert "Left out the data (test), which has no labels." in splits.notes
    assert splits.test[0].output in (("0",), ("1",))


def test_minus_one_can_be_a_class():
    assert {example.output for example in read_splits(reviews(1, -1), SourceOptions(test=reviews(-1))).test} == {
        ("-1",)
    }


def test_labels_are_matched_to_the_training_datas_spelling(saved):
    splits = read_splits(reviews(1, 0), SourceOptions(test=saved("text,label\nfine soup,1.0\ncold meal,0.0\n")))
    assert [example.output for example in splits.test] == [("1",), ("0",)]
    assert any("0.0 is 0, 1.0 is 1" in note for note in splits.notes)


def test_labels_that_match_none_of_the_training_datas_are_refused():
    with pytest.raises(TprogError, match="has the labels neg, pos, and the training data have 0, 1"):
        read_splits(reviews(1, 0), SourceOptions(test=reviews("pos", "neg")))


@pytest.mark.parametrize("slip", ["POS", "pos.", "ｐｏｓ"])
def test_a_label_typed_in_two_ways_is_pointed_out(slip):
    assert any("differ only in" in note and slip in note for note in read_examples(reviews("pos", "neg", slip))[1])


def test_numbers_stay_as_they_are_written():
    splits = read_splits(reviews("7", "1.1", "2"), SourceOptions(test=reviews("007", "1.10", "2")))
    assert [example.output[0] for example in splits.test[:2]] == ["007", "1.10"]


@pytest.mark.parametrize(
    "spans", [{"label": [[0, 7, "PER"]]}, {"entities": [{"start": 0, "end": 7, "label": "PER"}]}], ids=str
)
def test_character_spans_are_refused_with_the_tags_to_give(read, spans):
    with pytest.raises(TprogError, match=r"line 1 .* character spans") as fault:
        read(json_lines([{"text": "Jon Moe left", **spans}] * 2))
    assert '{"tokens": ["Jon", "Moe", "left"], "tags": ["B-PER", "I-PER", "O"]}' in str(fault.value)


@pytest.mark.parametrize(
    "test", ["text,label\nso so,-1.00\nfine day,-1.00\n", "index,text\n0,so so\n1,a\n2,fine day\n"]
)
def test_a_test_file_without_labels_points_to_run(saved, test):
    train = saved("text,label\n" + "".join(f"day number {n},{n % 2}\n" for n in range(10)), "train.csv")
    with pytest.raises(TprogError, match="tprog run DIR --file"):
        read_splits(train, SourceOptions(test=saved(test, "test.csv")))


def test_labels_that_never_recur_get_a_note(read):
    content = "input,label\n" + "".join(f"day {n} of May,05-{n}\n" for n in range(1, 31))
    assert "--output-tokenizer characters" in read(content)[1]
    assert read(content, output_tokenizer="characters")[0][0][1] == "0 5 - 1"
