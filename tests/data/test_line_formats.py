"""Formats with one example a line, other than tables."""

import pytest

from tprog.errors import TprogError

WORDS = ["cat", "hen", "owl", "yak"]
ABBADINGO = "5 2\n0 0\n1 1 1\n0 2 1 0\n1 2 0 1\n1 3 0 0 1\n"


@pytest.mark.parametrize("line", ["__label__{1} {0}", "__label__{1}\t{0}", "__label__{1} , {0}", "{0} __label__{1}"])
def test_fasttext_lines(read, inputs_of, line):
    rows = [("a fine meal", "pos"), ("cold soup", "neg"), ("kind staff", "pos")]
    content = "".join(line.format(*row) + "\n" for row in rows)
    assert read(content)[0] == rows
    assert inputs_of(content)[1] == ("cold", "soup")
    with pytest.raises(TprogError, match=r"line 4 has several labels \(pos, neg\)"):
        read(content + "__label__pos __label__neg so so\n")


def test_scan_lines(read):
    content = "IN: run twice OUT: RUN RUN\nIN: look OUT: LOOK\nIN: look twice OUT: LOOK LOOK\n"
    assert read(content)[0] == [("run twice", "RUN RUN"), ("look", "LOOK"), ("look twice", "LOOK LOOK")]
    with pytest.raises(TprogError, match="line 4 is 'IN: run'"):
        read(content + "IN: run\n")


@pytest.mark.parametrize("line", ["{} -> {}", "{}->{}", "{} => {}", "{} → {}", "{}\t-->\t{}", '"{}" |-> "{}"'])
def test_lines_with_an_arrow(read, line):
    examples = read("".join(line.format(word, word + "s") + "\n" for word in WORDS))[0]
    assert examples == [(" ".join(word), " ".join(word + "s")) for word in WORDS]


@pytest.mark.parametrize("content", ["[1, 20] -> [20, 1]\n[3, 4] -> [4, 3]\n", "1, 20 -> 20, 1\n3, 4 -> 4, 3\n"])
def test_an_arrow_can_stand_between_lists(read, content):
    assert read(content)[0] == [("1 20", "20 1"), ("3 4", "4 3")]


@pytest.mark.parametrize("content", ["Ada Quill -> Quill, Ada\nLev Marsh -> Marsh, Lev\n", "12,7 -> 19\n3,40 -> 43\n"])
def test_a_comma_on_one_side_of_an_arrow_does_not_make_a_table(read, content):
    assert read(content)[0] == read(content, format="arrows")[0]


def test_a_line_with_two_arrows_is_named(read):
    with pytest.raises(TprogError, match="line 9 has 2 arrows"):
        read("".join(f"{word} -> {word}s\n" for word in WORDS * 2) + "a -> b -> c\n")


def test_an_arrow_in_a_table_is_a_token_or_is_asked_about(read):
    content = "p -> q,yes\nq -> p,no\n"
    assert read("input,label\n" + content)[0] == read(content, format="csv")[0] == [("p -> q", "yes"), ("q -> p", "no")]
    with pytest.raises(TprogError, match="--format arrows or --format csv"):
        read(content)


def test_abbadingo_words(read):
    examples, _ = read(ABBADINGO)
    assert examples == [("1", "1"), ("1 0", "0"), ("0 1", "1"), ("0 0 1", "1"), ("", "0")]
    with pytest.raises(TprogError, match="promises 6 words, and there are 5"):
        read(ABBADINGO.replace("5", "6"))


def test_plain_text_is_refused_with_its_first_line_and_a_form_that_would_do(read):
    with pytest.raises(TprogError, match=r"line 1 is 'ta·ble'.*`a b c -> c b a`"):
        read("ta·ble\nlem·on\n")


def test_arrows_with_comments_or_the_other_way_round(read):
    content = "# some plurals\n\n" + "".join(f"{word} -> {word}s\n" for word in WORDS)
    examples, notes = read(content)
    assert examples[0] == ("c a t", "c a t s") and "Left out 1 comment" in notes
    assert read(content, input_column=2)[0][0] == ("c a t s", "c a t")


def test_a_label_may_come_before_three_bars(read):
    content = "".join(f"{n % 2} ||| the {word} sat\n" for n, word in enumerate(WORDS))
    assert read(content)[0][1] == ("the hen sat", "1")


def test_cmudict(read):
    content = ";;; version 1\nCAT  K AE1 T\nCAT(1)  K AA1 T\nOWL  AW1 L\nO'HEN  OW0 HH EH1 N\n"
    examples, notes = read(content)
    assert examples == [("C A T", "K AE1 T"), ("O W L", "AW1 L"), ("O ' H E N", "OW0 HH EH1 N")]
    assert "further pronunciation" in notes
    assert read("CAT,K AE1 T\nHEN,HH EH1 N\n", header=False)[0][0] == ("C A T", "K AE1 T")


@pytest.mark.parametrize("number", ["{}. ", "{}) ", "({}) ", "{}: "])
def test_numbered_lines_are_refused(read, number):
    content = "".join(f"{number.format(n)}{word} -> {word}s\n" for n, word in enumerate(WORDS, 1))
    with pytest.raises(TprogError, match="are numbered"):
        read(content)
    assert len(read(content, format="arrows")[0]) == 4
