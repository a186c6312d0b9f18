"""How a table's columns and first row are understood, and its cells split into tokens."""

import itertools

import pytest

from tprog.data.readers import read_examples
from tprog.errors import TprogError
from tprog.program import TOKENS, Program

SOUNDS = "mat\tm a t\nshin\tʃ ɪ n\nthe\tð ə\nchat\ttʃ a t\nmoth\tm ɒ θ\nnip\tn ɪ p\ndish\td ɪ ʃ\npan\tp a n\n"
FORMS = "mend\tmended\tV;PST\nsing\tsings\tV;3;SG\nfold\tfolded\tV;PST\nhop\thops\tV;3;SG\nwait\twaited\tV;PST\n"
REVIEWS = "a fine meal,pos\nthe soup was cold,neg\nwe will be back,pos\nnever again,neg\nkind staff,pos\nso loud,neg\n"
PLURALS = "mug,mugs\ncat,cats\nhen,hens\nnet,nets\ntent,tents\n"
NUMBERS = [list(numbers) for n in (1, 2, 3) for numbers in itertools.product(["5", "12", "30"], repeat=n)]


@pytest.mark.parametrize("more", ["", "tin pan\tt ɪ n p a n\nhat pin\th a t p ɪ n\n"])
def test_a_column_is_split_one_way_in_every_row(read, more):
    examples, notes = read(SOUNDS + more)
    assert examples[:3] == [("m a t", "m a t"), ("s h i n", "ʃ ɪ n"), ("t h e", "ð ə")]
    assert "split into characters, and outputs at spaces" in notes and "--output-tokenizer" in notes
    assert "has 3 tokens: m a t -> m a t" in notes


def test_entries_are_spelled_out_though_most_have_spaces(read):
    content = "bà con\tɓ aː ˨˩ k ɔ n ˧˧\nhọc sinh\th a w k ˧˨ s ï ŋ ˧˧\nnhà\tɲ aː ˨˩\ncảm ơn\tk aː m ˧˩ əː n ˧˧\n"
    assert read(content)[0][0] == ("b à ␣ c o n", "ɓ aː ˨˩ k ɔ n ˧˧")


@pytest.mark.parametrize("content", [SOUNDS, "".join(f"{a}{b}t\t{a}{b}ts\n" for a in "bhp" for b in "aeiu")])
def test_a_stray_blank_line_does_not_make_entries_sentences(read, content):
    assert read(content.replace("\n", "\n\n", 1))[0] == read(content)[0]


def test_a_word_and_its_sounds_are_not_joined_as_one_text(read):
    entries = (SOUNDS + "tin pan\tt ɪ n p a n\n").splitlines()
    with pytest.raises(TprogError, match="--input-column and --output-column"):
        read("".join(f"{entry}\t{'NV'[n % 2]}\n" for n, entry in enumerate(entries)))


def test_flags_override_the_splitting(read):
    assert read(SOUNDS, tokenizer="spaces")[0][2] == ("the", "ð ə")
    assert read(SOUNDS, output_tokenizer="characters")[0][2] == ("t h e", "ð ␣ ə")


def test_the_names_of_classes_are_not_spelled_out(read):
    rows = [(" ".join(tokens), "yes" if tokens[0] == tokens[-1] else "no") for tokens in NUMBERS]
    assert read("input,output\n" + "".join(f"{a},{b}\n" for a, b in rows))[0] == rows


@pytest.mark.parametrize("more", ["", "log in\tlogged in\tV;PST\n", "pay up\tpaid up\tV;PST\n" * 6])
def test_three_columns_of_forms_need_their_roles_named(read, more):
    with pytest.raises(TprogError, match="--input-column and --output-column"):
        read(FORMS + more)
    assert read(FORMS + more, input_column="1,3", output_column=2)[0][0] == ("m e n d V PST", "m e n d e d")


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        (["今天天气很好", "地方很小 东西很贵", "这个 app 不错", "我不喜欢"], "今 天 天 气 很 好"),
        (["楽しい本でした", "長すぎる 眠くなった", "また読みたい", "二度と読まない"], "楽 し い 本 で し た"),
        (["今天 天气 很 好", "东西 很 贵", "不错", "我 不 喜欢"], "今天 天气 很 好"),
        (['"well, fine"', '"no, thanks"', '"good, really"', '"bad, sadly"'], "well , fine"),
        (['"red, ripe, and sweet"', '"sour, I fear"', '"yes, do buy it"', "not for me"], "red , ripe , and sweet"),
    ],
)
def test_text_is_split_as_its_script_and_spacing_show(read, texts, first):
    assert read("text,label\n" + "".join(f"{text},{n % 2}\n" for n, text in enumerate(texts)))[0][0] == (first, "0")


def reversals(mark):
    return "input,output\n" + "".join(f'"{mark.join(row)}","{mark.join(row[::-1])}"\n' for row in NUMBERS)


@pytest.mark.parametrize("mark", [", ", ",", "; ", "|"])
def test_a_mark_between_all_tokens_is_not_part_of_them(read, mark):
    examples, notes = read(reversals(mark))
    assert examples == [(" ".join(row), " ".join(row[::-1])) for row in NUMBERS]
    assert f"split at {mark[0]!r}, which is dropped" in notes


def test_a_comma_between_spaces_is_a_token(read):
    assert read(reversals(" , "))[0][4] == ("5 , 12", "12 , 5")


def test_a_programs_own_tokens_decide_whether_commas_separate(inputs_of):
    assert inputs_of("a, b\nb, a\n", vocabulary=("a", "b"))[0] == ("a", "b")
    assert inputs_of("a, b\nb, a\n", vocabulary=("a,", "b,", "a", "b"))[0] == ("a,", "b")


def test_a_first_row_with_a_recurring_label_is_an_example(read):
    assert read("Superb,pos\n" + REVIEWS)[0][0] == ("Superb", "pos")


def test_a_first_row_that_could_be_either_is_noted(read):
    examples, notes = read("goose,geese\n" + PLURALS.replace("mug", "pen"))
    assert len(examples) == 5
    assert "line 1 as a header (goose, geese); --no-header" in notes
    assert read("goose,geese\n" + PLURALS, header=False)[0][0] == ("g o o s e", "g e e s e")


def test_a_header_of_unusual_names_is_a_header(read):
    assert read("Kommentar,Stimmung\n" + REVIEWS)[0] == read(REVIEWS)[0]
    assert read("ten,tens\n" + PLURALS, header=True)[0][0] == ("m u g", "m u g s")


@pytest.mark.parametrize(
    ("row", "written", "tokens"),
    [
        ("{0} {1}", "{1}, {0}", "{1} , {0}"),
        ("{0} {1}", "({1}, {0})", "( {1} , {0} )"),
        ("{0} {1}", "{1}: {0}.", "{1}: {0}."),
        ("{0} {1}", '"{1} {0}"', '"{1} {0}"'),
        ("{0}, {1}", "[{1}, {0}]", "[ {1} , {0} ]"),
        ("{0}, {1}", "{1} | {0}", "{1} | {0}"),
        ("{0}, {1}", "{1}; {0}", "{1} ; {0}"),
        ("{0}, {1}", "{1}, {0},", "{1} , {0} ,"),
        ("({0}, {1})", "({1}, {0})", "{1} {0}"),
    ],
)
def test_outputs_keep_every_mark_that_does_not_spell_a_list_as_the_inputs_do(read, saved, row, written, tokens):
    names = list(itertools.permutations(["Ada", "Quill", "Mira", "Oakes"], 2))
    content = "input\toutput\n" + "".join(f"{row}\t{written}\n".format(*pair) for pair in names)
    outputs = [tokens.format(*pair) for pair in names]
    assert [output for _, output in read(content)[0]] == outputs
    scored, _ = read_examples(saved(content), program=Program((), TOKENS, ("Ada", "Mira", "Oakes", "Quill")))
    assert [" ".join(example.output) for example in scored] == outputs


def test_one_output_that_is_written_otherwise_keeps_its_marks(read):
    assert read(reversals(", ") + '"5, 5, 5, 5","(5, 5, 5, 5)"\n')[0][-1][1] == "( 5 , 5 , 5 , 5 )"


def test_commas_between_tags_are_not_tags(read):
    assert read("text\ttags\nAda saw Rio\tB-PER, O, B-LOC\nJon left\tB-PER, O\n")[0][1] == ("Jon left", "B-PER O")
