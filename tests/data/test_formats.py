import json

import pytest

from tprog.data.examples import Example
from tprog.data.readers import ReadOptions, read_examples, read_splits
from tprog.data.readers.formats import FORMATS
from tprog.data.readers.options import FORMAT_NAMES
from tprog.errors import TprogError

ROWS = [("NA null 007", "007 null NA"), ("é a", "a é"), ("1 11", "11 1"), ("11 1", "1 11")]
EXAMPLES = tuple(Example(tuple(a.split()), tuple(b.split())) for a, b in ROWS)
CSV = "input,output\n" + "".join(f"{a},{b}\n" for a, b in ROWS)
OBJECTS = [{"input": a.split(), "output": b.split()} for a, b in ROWS]
JSONL = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS)
CONLL = "-DOCSTART- -X- O\n\nAnna NNP I-PER\nBerg NNP I-PER\nBo NNP B-PER\nleft VBD O\n\n# SYM O\nOslo NNP I-LOC\n"
TAGGED = (
    Example(("Anna", "Berg", "Bo", "left"), ("B-PER", "I-PER", "B-PER", "O")),
    Example(("#", "Oslo"), ("O", "B-LOC")),
)


SAME_EXAMPLES = {
    "csv": CSV,
    "tsv": CSV.replace(",", "\t"),
    "semicolons": CSV.replace(",", ";"),
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 unmarked": CSV.encode("utf-16-le"),
    "utf-16 unmarked, big-endian": CSV.encode("utf-16-be"),
    "utf-32": CSV.encode("utf-32"),
    "cp1252": CSV.encode("cp1252"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "header case": CSV.replace("input,output", " INPUT , Output "),
    "title rows": "My data, June\n\n" + CSV,
    "empty rows": CSV.replace("\n", "\n,\n\n"),
    "empty columns": CSV.replace("\n", ",,\n"),
    "repeated header": CSV + "input,output\n",
    "no header": CSV.partition("\n")[2],
    "other header": CSV.replace("input,output", "before,after"),
    "no-break spaces": CSV.replace(" ", "\xa0"),
    "columns swapped": "id,output,input\n" + "".join(f"{n},{b},{a}\n" for n, (a, b) in enumerate(ROWS)),
    "printed lists": "input,output\n" + "".join(f'"{a.split()}","{b.split()}"\n' for a, b in ROWS),
    "jsonl": JSONL,
    "jsonl with gaps": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "jsonl integers": JSONL.replace('"1"', "1").replace('"11"', "11"),
    "json": json.dumps(OBJECTS, indent=2),
    "json on one line": json.dumps(OBJECTS),
    "json wrapped": json.dumps({"version": 1, "data": OBJECTS}, indent=2),
    "json columns": json.dumps({key: [item[key] for item in OBJECTS] for key in ("input", "output")}),
    "json pairs": json.dumps([[item["input"], item["output"]] for item in OBJECTS]),
}


@pytest.mark.parametrize("kind", SAME_EXAMPLES)
def test_every_way_of_saving_gives_the_same_examples(saved, kind):
    assert read_examples(saved(SAME_EXAMPLES[kind]))[0] == EXAMPLES


@pytest.mark.parametrize(
    "content",
    [
        CONLL,
        CONLL.replace(" ", "\t").replace("\n\n", "\n\t\n"),
        CONLL.replace("\n", "\r"),
        "word pos tag\n" + CONLL.partition("\n\n")[2],
        "# id = 1\nAnna B-PER\nBerg E-PER\nBo S-PER\nleft O\n\n\n# O\nOslo S-LOC",
    ],
)
def test_conll_columns_in_any_scheme_become_iob2(saved, content):
    assert read_examples(saved(content))[0] == TAGGED


def test_conll_options_choose_columns_and_keep_the_scheme(saved):
    assert read_examples(saved(CONLL), ReadOptions(keep_labels=True))[0][1].output == ("O", "I-LOC")
    assert read_examples(saved(CONLL), ReadOptions(output_column=2))[0][1].output == ("SYM", "NNP")


def test_conllu_leaves_out_multiword_tokens_and_says_so(saved):
    words = [("1-2", "del", "_"), ("1", "de", "ADP"), ("2", "el", "DET"), ("3", "mar", "NOUN")]
    path = saved("# text = del mar\n" + "".join(f"{n}\t{w}\t_\t{t}\tx{n}" + "\t_" * 5 + "\n" for n, w, t in words))
    examples, notes = read_examples(path)
    assert examples == (Example(("de", "el", "mar"), ("ADP", "DET", "NOUN")),)
    assert any("1 line of multiword tokens" in note and "line 2" in note for note in notes)
    assert read_examples(path, ReadOptions(output_column="xpos"))[0][0].output == ("x1", "x2", "x3")


def test_trec_lines_give_coarse_or_fine_labels(saved):
    path = saved("HUM:ind Who sang Olé ?\nLOC:city Where is it ?\n".encode("cp1252"))
    examples, notes = read_examples(path)
    assert examples[0] == Example(("Who", "sang", "Olé", "?"), ("HUM",))
    assert "TREC lines, cp1252" in notes[0]
    assert read_examples(path, ReadOptions(keep_labels=True))[0][1].output == ("LOC:city",)


def test_a_folder_holds_one_file_per_class(saved, tmp_path):
    saved("dull\x85 and long\n\n".encode("latin-1"), "reviews.neg")
    saved("good fun\u2028today\n", "reviews.pos")
    saved("About these files", "README.md")
    examples, notes = read_examples(tmp_path)
    assert examples == (Example(("dull", "…", "and", "long"), ("neg",)), Example(("good", "fun", "today"), ("pos",)))
    assert "README.md" in notes[1]


def test_a_folder_of_splits_is_not_taken_for_classes(saved, tmp_path):
    saved(CONLL, "train")
    saved(CONLL, "held-out")
    with pytest.raises(TprogError, match="Name the training file itself"):
        read_examples(tmp_path)


@pytest.mark.parametrize("names", ["eng.train eng.testa eng.testb", "x17train.conll x_dev.conll TEST.txt"])
def test_a_folders_files_are_the_splits_that_they_are_named_for(saved, tmp_path, names):
    for copies, name in zip((3, 2, 1), names.split()):
        saved((CONLL + "\n") * copies, name)
    saved("About these files", "README.md")
    splits = read_splits(tmp_path)
    assert (splits.dataset.train, splits.dataset.validation, splits.test) == (TAGGED * 3, TAGGED * 2, TAGGED)
    assert read_examples(tmp_path)[0] == TAGGED


def test_a_class_may_be_named_like_a_split(saved, tmp_path):
    saved("a late one\n", "train.txt")
    saved("a hard one\n", "test.txt")
    assert [example.output for example in read_examples(tmp_path, ReadOptions(format="text"))[0]] == [
        ("test",),
        ("train",),
    ]
    saved("a red one\n", "bus.txt")
    assert [example.output for example in read_examples(tmp_path)[0]] == [("bus",), ("test",), ("train",)]


def test_a_table_without_a_header_joins_its_texts_under_its_class(saved):
    path = saved("".join(f'"{n % 2}","Big news {n}","It rained, they said."\n' for n in range(6)))
    assert read_examples(path, ReadOptions(language=True))[0][1] == Example(
        ("Big", "news", "1", "It", "rained", ",", "they", "said", "."), ("1",)
    )


def test_columns_are_chosen_by_name_or_number(saved):
    path = saved("x,y,z\na b,c d,e f\ng h,i j,k l\n")
    by_name = read_examples(path, ReadOptions(input_column="Z", output_column="x"))[0]
    assert by_name[0] == Example(("e", "f"), ("a", "b"))
    assert read_examples(path, ReadOptions(input_column=3, output_column="1"))[0] == by_name


def test_text_without_spaces_is_split_into_characters(saved):
    assert read_examples(saved("input,output\nabc,cba\n007,700\n"))[0][1] == Example(tuple("007"), tuple("700"))
    assert read_examples(saved("input,label\nabc,yes\n007,no\n"))[0][0] == Example(tuple("abc"), ("yes",))


def test_quotes_in_a_tsv_file_can_be_ordinary_characters(saved):
    path = saved('input\tlabel\n" a b\tx\nc d "\ty\n')
    assert [example.tokens for example in read_examples(path)[0]] == [('"', "a", "b"), ("c", "d", '"')]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CSV + "a,b,c\n", {}, "line 6 has 3 cells"),
        (CSV + "a b\n", {}, "line 6 has 1 cell"),
        (CSV + '"a b,c\n', {}, "line 6 has a quotation mark"),
        (CSV, {"input_column": "inptu"}, "line 1: there is no column 'inptu'. Did you mean 'input'"),
        (CSV, {"output_column": 3}, "a number from 1 to 2"),
        ("x,y,z\na b,c d,e f\ng h,i j,k l\n", {}, "cannot tell which column"),
        ("input,label\na b,x\nc d,\n", {}, "line 3 has no label"),
        (JSONL + '{"input": [1,\n', {}, "line 5 is not valid JSON"),
        (JSONL + '{"input": ["a"]}\n', {}, "line 5 has no 'output'"),
        (JSONL + '{"input": [["a"]], "output": []}\n', {}, "line 5: .* is not a token"),
        (JSONL + '{"input": [null], "output": []}\n', {}, "line 5 has null among"),
        (JSONL + '{"input": ["\\ud800"], "output": []}\n', {}, "line 5 holds half"),
        ('[\n{"input": "a b", "label": "x"},\n\n{"input": "a"}\n]', {}, "line 4 has no 'label'"),
        ('{"tokens": ["a", "b"], "tags": ["O", "O"]}\n{"tokens": ["a"], "tags": []}', {}, "line 2 has 1 token and 0"),
        (CONLL + "oops O\n", {}, "line 10 has 2 columns"),
        (CONLL * 5 + "oops X B_PER\n", {}, "the tag 'B_PER' among entity tags"),
        ("HUM:ind Who ?\nLOC:city Where ?\nWhat ?\n", {}, "line 3"),
        (CSV.encode("cp1252") + b"\x81,b\n", {"encoding": "cp1252"}, "line 6 is not cp1252"),
        (b"PK\x03\x04rest", {}, "spreadsheet"),
        ("just some words\nand more\n", {}, "no outputs"),
        ("", {}, "no examples"),
        (CSV + "a " * 60_000 + ",b\n", {}, "line 6 has 120,002 characters"),
        (CSV + "a " * 2000 + ",b\n", {}, "line 6 has 2,000 tokens, and the limit is 1,024"),
        ("text,label\n" + "".join(f"some words,l{n}\n" for n in range(1100)), {}, "line 1002 .* limit of 1,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_file_and_line(saved, content, options, message):
    path = saved(content)
    with pytest.raises(TprogError, match=message) as fault:
        read_examples(path, ReadOptions(**options))
    assert str(path) in str(fault.value)


def test_every_format_can_be_named():
    assert tuple(FORMATS) == FORMAT_NAMES


@pytest.mark.parametrize("options", [{"format": "cvs"}, {"tokenizer": "word"}, {"encoding": "utf-99"}])
def test_an_unknown_option_value_is_refused(options):
    with pytest.raises(TprogError, match="There is no"):
        ReadOptions(**options)


@pytest.mark.parametrize(
    ("content", "name", "inputs"),
    [
        ("Well, it works.\n\nYes, truly\n", "a.txt", [("Well", ",", "it", "works", "."), (), ("Yes", ",", "truly")]),
        ("text\nIt works.\n", "a.csv", [("It", "works", ".")]),
        ('{"input": [1, 2]}\n{"input": ["a"]}\n', "a", [("1", "2"), ("a",)]),
        ("A\nb\n\nC\nd\n\nE\nf\n", "a", [("A", "b"), ("C", "d"), ("E", "f")]),
        (CONLL, "a", [example.tokens for example in TAGGED]),
    ],
)
def test_inputs_are_read_with_or_without_outputs(inputs_of, content, name, inputs):
    assert inputs_of(content, name, tokenizer="words") == inputs


@pytest.mark.parametrize(
    ("cells", "outputs"),
    [
        (["['a', 'b']", "[]"], [("a", "b"), ()]),
        (["[None, 'b']", "[null, 1]"], [(None, "b"), (None, "1")]),
        (["[True, False]", "[true, false]"], [("true", "false")] * 2),
        (["[ 1 10]", "[0.50, -2.]"], [("1", "10"), ("0.50", "-2.")]),
        (["['a' 'b c']", r"""['it\'s', ""\ud83d\ude00""]"""], [("a", "b c"), ("it's", "😀")]),
        (["[ 1 ]", "[ ]"], [("[", "1", "]"), ("[", "]")]),
    ],
)
def test_printed_lists_are_read_whatever_they_hold(saved, cells, outputs):
    content = "input,output\n" + "".join(f'a {number},"{cell}"\n' for number, cell in enumerate(cells))
    assert [example.output for example in read_examples(saved(content))[0]] == outputs


def test_one_damaged_list_is_named(saved):
    content = "input,output\n" + "a b,\"['b', 'a']\"\n" * 20 + "a c,\"['c', 'a'\"\n"
    with pytest.raises(TprogError, match=r"line 22 .* in a column of lists"):
        read_examples(saved(content))


def test_one_label_of_two_words_is_pointed_out(saved):
    content = "input,output\n" + "a a,same\na b,other\n" * 10 + "b a c,not same\n"
    assert any("not labels" in note and "line 22" in note for note in read_examples(saved(content))[1])


@pytest.mark.parametrize(
    ("content", "name"),
    [("a b c\nb c a\n\nc a b\na a b\n\nb b b\nc c c\n", "in.txt"), ("{\n{ }\n", "in.txt"), ("a b\nb c\n", "in.csv")],
)
def test_lines_of_inputs_are_not_taken_for_another_format(inputs_of, content, name):
    assert inputs_of(content, name) == [tuple(line.split()) for line in content.splitlines()]


def test_inputs_are_read_from_columns_of_any_tags(inputs_of):
    assert inputs_of("We PRP\nmet VBD\n. .\n\n" * 3) == [("We", "met", ".")] * 3


PLURALS = [(" ".join(word), " ".join(word + "s")) for word in ("cat", "hen", "owl", "yak", "cod", "emu", "bee", "ant")]


@pytest.mark.parametrize(("first", "second"), [("tgt", "src"), ("answer", "prompt"), ("y", "x")])
def test_an_output_can_come_before_its_input(read, first, second):
    assert read(f"{first},{second}\n" + "".join(f"{b},{a}\n" for a, b in PLURALS))[0] == PLURALS


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("Author:,Kim\nDate:,2020-01-01\n,\nSingular,Plural\n", "{},{}"),
        ("Singular,Plural\n\n", "{},{}"),
        ("| input | output |\n|---|:---:|\n", "| {} | {} |"),
    ],
)
def test_titles_and_rules_are_not_examples(read, top, row):
    assert read(top + "".join(row.format(*pair) + "\n" for pair in PLURALS), "a.csv")[0] == PLURALS


def test_an_empty_row_near_the_top_loses_no_example(read):
    rows = [f"{a},{b}\n" for a, b in PLURALS]
    assert read("".join([rows[0], "\n", *rows[1:]]), "a.csv")[0] == PLURALS


def test_texts_are_joined_beside_a_named_label(read):
    rows = "".join(f"Day {n} at sea,The wind rose to force {n} at noon,{n % 2}\n" for n in range(8))
    assert read("title,body,label\n" + rows)[0][0] == ("Day 0 at sea The wind rose to force 0 at noon", "0")


@pytest.mark.parametrize("item", ["np.int64({})", "np.str_('{}')", "tensor({})"])
def test_lists_of_printed_scalars(read, item):
    one, two = item.format(1), item.format(20)
    assert read(f'input,output\n"[{one}, {two}]","[{two}, {one}]"\n')[0] == [("1 20", "20 1")]
