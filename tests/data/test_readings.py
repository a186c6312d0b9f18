"""Words or characters, text inside lists, arguments as fields, and how outputs were written."""

import json
from random import Random

import pytest

from tprog.data.readers import ReadOptions, read_fields, read_splits
from tprog.data.sources import SourceOptions, load_source
from tprog.errors import TprogError

NAMES = ["Ada Quill", "Bram Rowntree", "Cleo Stroud", "Dara Tamm", "Emil Ulvang"]
CODES = ["(AB-104", "(KD-2290", "(RT-6"]


def first(splits):
    example = splits.dataset.train[0]
    return "/".join(example.tokens), "/".join(example.output)


@pytest.mark.parametrize(
    ("pairs", "likelier", "other"),
    [
        ([(n, n[0] + "." + n.split()[1][0]) for n in NAMES], ("A/d/a/ /Q/u/i/l/l", "A/./Q"), None),
        ([(c, f"{c[:3]} {c[3:]}") for c in ("953841", "099713", "341037")], ("9/5/3/8/4/1", "9/5/3/ /8/4/1"), None),
        ([(f"{w} ###", f" {w.upper()} END") for w in ("bdc", "ed", "dae")], ("b/d/c", "B/D/C"), None),
        ([("a b c", "abc"), ("d e", "de"), ("f a", "fa")], ("a/b/c", "a/b/c"), None),
        ([(n, n.split()[1]) for n in NAMES], ("Ada/Quill", "Quill"), ("A/d/a/ /Q/u/i/l/l", "Q/u/i/l/l")),
        (
            [("12 345", "21 543"), ("67 80", "76 8"), ("91 23", "19 32")],
            ("12/345", "21/543"),
            ("1/2/ /3/4/5", "2/1/ /5/4/3"),
        ),
        ([("12", "144"), ("7", "49"), ("30", "900")], ("1/2", "1/4/4"), ("12", "144")),
        ([("a b c", "c b a"), ("d e", "e d")], ("a/b/c", "c/b/a"), None),
        ([("12 5 30", "47"), ("8 61", "69"), ("40 2", "42")], ("12/5/30", "47"), None),
        ([([c], f"{c})") for c in CODES], ("(/A/B/-/1/0/4", "(/A/B/-/1/0/4/)"), None),
        ([([c], [f"{c})"]) for c in CODES], ("(/A/B/-/1/0/4", "(/A/B/-/1/0/4/)"), None),
        ([(["ab"], ["ab"]), (["ab", "cd"], ["cd", "ab"])], ("ab", "ab"), None),
        ([([12], [24]), ([35], [70])], ("12", "24"), None),
    ],
)
def test_a_second_reading_is_offered_only_where_it_could_have_the_shorter_rule(pairs, likelier, other):
    splits = read_splits(pairs)
    assert first(splits) == likelier
    assert (splits.other_reading and first(splits.other_reading())) == other


def test_natural_language_and_flags_leave_one_reading():
    rows = [{"text": f"{name} sings", "label": len(name) % 2} for name in NAMES]
    assert read_splits(rows).other_reading is None
    flags = ReadOptions(tokenizer="spaces", output_tokenizer="spaces")
    splits = read_splits([(name, name.upper()) for name in NAMES], SourceOptions(reading=flags))
    assert (first(splits), splits.other_reading) == (("Ada/Quill", "ADA/QUILL"), None)


def test_an_answer_in_a_list_is_read_as_a_plain_one():
    rows = [(f"After {name} met Lev", f" {name.split()[0]}") for name in NAMES]
    assert read_splits([(text, [answer]) for text, answer in rows]).test == read_splits(rows).test


def test_a_tokenizer_is_obeyed_or_refused():
    characters = ReadOptions(tokenizer="characters")
    assert first(read_splits([([12], "x"), ([345], "y")], SourceOptions(reading=characters)))[0] == "1/2"
    with pytest.raises(TprogError, match="--tokenizer splits text"):
        read_splits([(name.split(), "x") for name in NAMES], SourceOptions(reading=characters))


@pytest.mark.parametrize(
    ("given", "written"),
    [
        *(("{0} {1}", form) for form in ("{1} {0}", "{1}, {0}", "({1}, {0})", "{1} | {0}", "{1}-{0}", "[{1}; {0}]")),
        *((form, form) for form in ("{0}, {1}", "({0}, {1})", "{0} , {1}", "{0}; {1}")),
    ],
)
def test_outputs_are_printed_as_they_were_written(given, written):
    pairs = [(given.format(*name.split()), written.format(*name.split())) for name in NAMES]
    dataset = read_splits(pairs).dataset
    assert [dataset.output_format.text(example.output) for example in dataset.train] == [text for _, text in pairs]


@pytest.mark.parametrize(
    ("outputs", "typed", "spelled"),
    [([1, 20], "integer", "integer"), (["1", "20"], "text", "integer"), ([True, False], "boolean", "boolean"),
     ([1, 0.5], "float", "float"), (["007", "1"], "text", "text")],
)  # fmt: skip
def test_the_type_of_the_outputs_is_kept(saved, outputs, typed, spelled):
    rows = [{"input": text, "label": output} for text, output in zip(["a b", "c d"], outputs)]
    table = "input,label\n" + "".join("{input},{label}\n".format(**row) for row in rows)
    sources = rows, saved(json.dumps(rows), "a.json"), saved(table)
    assert [read_splits(source).dataset.output_format.value_type for source in sources] == [typed, typed, spelled]


@pytest.mark.parametrize(
    "content",
    [
        "n,items,output\n1,5 1 4,5\n2,7 7 3,7 7\n3,2 9 8,2 9 8\n",
        'id,n,items,output\n1,1,"5, 1, 4",5\n2,2,"7, 7, 3",7 7\n3,3,"2, 9, 8",2 9 8\n',
        'n,items,output\n1,"[5, 1, 4]",[5]\n2,"[7, 7, 3]","[7, 7]"\n',
        '{"n": 1, "items": [5, 1, 4], "output": [5]}\n{"n": 2, "items": [7, 7, 3], "output": [7, 7]}\n',
        "1 | 5 1 4 -> 5\n2 | 7 7 3 -> 7 7\n",
    ],
)
def test_several_columns_are_fields(read, content):
    assert read(content)[0][:2] == [("1 | 5 1 4", "5"), ("2 | 7 7 3", "7 7")]


def test_fields_of_characters_have_no_spaces_around_the_bar(read):
    assert read("word,n,output\nabc,1,bca\ndefg,2,fgde\nhij,1,ijh\n")[0][0] == ("a b c | 1", "b c a")


def test_a_bar_inside_an_argument_is_refused(read):
    with pytest.raises(TprogError, match=r"line 3 has a \| inside an argument"):
        read("left,right,output\na b,c,c\nd,e|f g,g\n")
    with pytest.raises(TprogError, match=r"--symbols has a \| inside"):
        load_source(lambda left, right: left, SourceOptions(symbols=["a", "|"]))


def function_of(code):
    exec(code, names := {})
    return names["f"]


@pytest.mark.parametrize(
    ("code", "check"),
    [
        ("def f(a, b): return b + a", lambda x, y: "{1} {0}".format(*x.split(" | ")) == y),
        ("def f(n: int, x: 'list[int]'): return x[-1] * n", lambda x, y: int(x[-1]) * int(x[0]) == int(y)),
        ("def inputs(rng): return rng.randrange(99), [7]\nf = lambda n, x: n + x[0]",
         lambda x, y: int(x[:-4]) + 7 == int(y)),
        ("def inputs(rng): return f'x{rng.randrange(999)}'\ndef f(text): return text[::-1]", lambda x, y: x[::-1] == y),
        ("inputs = [1, 2]\ndef f(tokens): return tokens", lambda x, y: x == y),
    ],
)  # fmt: skip
def test_a_function_gets_its_arguments_as_it_takes_them(code, check):
    splits, again = (load_source(function_of(code), SourceOptions(examples=30)) for _ in range(2))
    assert len(splits.dataset.train) == 24 and splits.test == again.test
    assert all(check(" ".join(example.tokens), " ".join(example.output)) for example in splits.dataset.train)
    assert splits.oracle.is_well_formed(splits.oracle.draw(Random(0), 40))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(n, x): return x[:n]", "annotated as int"),
        ("SYMBOLS = 'ab'\ndef f(n: int, x): return x", "takes an int"),
        ("def inputs(rng): return 1 / 0\ndef f(x): return x", "ZeroDivisionError"),
        ("def inputs(rng): return [1, 2, 3]\ndef f(a, b): return a", "a tuple"),
        ("def inputs(rng): return []\ndef f(x): return 1", "only empty"),
        ("def inputs(rng): return [1] * 9\ndef f(x): return x", "no input of 1 to 5 tokens"),
    ],
)
def test_a_mistake_in_arguments_or_inputs_is_explained(code, message):
    with pytest.raises(TprogError, match=message):
        load_source(function_of(code), SourceOptions(examples=30, max_length=6))


def test_fields_are_read_untouched(saved):
    rows = [{"clean": "Lev met", "answer": " Cleo", "ids": [1, 2]}]
    assert [row for _, row in read_fields(saved(json.dumps({"prompts": rows})))] == rows
    assert read_fields(saved("clean,answer\nLev met, Cleo\n", "a.csv"))[0][1] == {"clean": "Lev met", "answer": " Cleo"}
    assert read_fields(saved("a -> b\n"))[0][1] == {"input": "a -> b"}
