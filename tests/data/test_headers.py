"""Where a table's examples start and end."""

from itertools import pairwise

import pytest

from tprog.errors import TprogError

WORDS = ["jug", "cat", "hen", "owl", "yak", "cod", "emu", "bee", "ant", "fig", "pin", "map"]


def rows_of(pairs, row="{}\t{}\n"):
    return "".join(row.format(*pair) for pair in pairs)


@pytest.mark.parametrize("row", ["{}\t{}\n", "{},{}\n", "{} -> {}\n"])
@pytest.mark.parametrize("word", ["label", "input", "word", "text"])
@pytest.mark.parametrize("place", [0, 1, 9])
def test_an_example_that_reads_like_a_header_stays_an_example(read, row, word, place):
    pairs = [(word, word + "s") for word in [*WORDS[:place], word, *WORDS[place:]]]
    assert read(rows_of(pairs, row))[0] == [(" ".join(a), " ".join(b)) for a, b in pairs]


@pytest.mark.parametrize("top", ["singular\tplural\n", "word\tplural\n", "My words\tJune\ninput\toutput\n"])
def test_a_header_above_forms_of_words_is_one(read, top):
    assert len(read(top + rows_of((word, word + "s") for word in WORDS))[0]) == len(WORDS)


def test_a_header_below_many_examples_is_asked_about(read):
    pairs = list(pairwise(WORDS))
    content = rows_of([*pairs[:9], ("text", "label"), *pairs[9:]])
    with pytest.raises(TprogError, match=r"line 10 could be a header.*--no-header"):
        read(content)
    assert len(read(content, header=False)[0]) == 12


@pytest.mark.parametrize("comment", ["# reversals, by Kim", "#made in June, 2020", "// one, two\n# three, four"])
def test_a_comment_with_a_comma_above_a_table_is_left_out(read, comment):
    examples, notes = read(f"{comment}\na b,b a\nb c,c b\nc a,a c\n")
    assert examples == [("a b", "b a"), ("b c", "c b"), ("c a", "a c")]
    assert "above the table" in notes


def test_a_hashtag_with_a_label_is_no_comment(read):
    assert read("#happy day,pos\nso dull,neg\ngood fun,pos\ntoo long,neg\n")[0][0] == ("#happy day", "pos")


@pytest.mark.parametrize("footer", ["Total,9", "TOTAL:,", "Grand total,1 234", "Total: 2 rows,"])
def test_a_footer_is_refused(read, footer):
    with pytest.raises(TprogError, match="line 4 looks like a total"):
        read(f"input,output\n1 2,3\n4 2,6\n{footer}\n")


def test_a_logical_form_is_not_joined_to_its_sentence(read):
    row = "The {0} ran .\t* {0} ( x _ 1 ) ; run . agent ( x _ 2 , x _ 1 )\t{1}\n"
    with pytest.raises(TprogError, match="--input-column and --output-column"):
        read(rows_of(zip(WORDS, ["in_distribution", "primitive"] * 6), row))


@pytest.mark.parametrize(("row", "gap"), [("{}\t{}\t\n", ""), ("{}\t{}\n", "\n"), ("{}\t{}\n", " \t\n")])
def test_a_short_list_of_words_survives_an_empty_row_or_column(read, row, gap):
    pairs = [(word, word + "s") for word in WORDS[:7]]
    examples, _ = read(rows_of(pairs[:2], row) + gap + rows_of(pairs[2:], row))
    assert examples == [(" ".join(a), " ".join(b)) for a, b in pairs]
