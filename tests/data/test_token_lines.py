"""Files of one token a line or row."""

import pytest

from tprog.data.readers import read_splits
from tprog.errors import TprogError

ENTITIES = [
    ("Ada saw Bergen .", "B-PER O B-LOC O"),
    ("They know Jon Moe", "O O B-PER I-PER"),
    ("Snow covers San Remo", "O O B-LOC I-LOC"),
    ("Who asked Liv ?", "O O B-PER O"),
]
PARTS_OF_SPEECH = [
    ("Owls hunt late .", "NOUN VERB ADV PUNCT"),
    ("A door shuts .", "DET NOUN VERB PUNCT"),
    ("Bees work hard .", "NOUN VERB ADV PUNCT"),
    ("The ice melts .", "DET NOUN VERB PUNCT"),
]
both_taggings = pytest.mark.parametrize("sentences", [ENTITIES, PARTS_OF_SPEECH], ids=["entities", "parts of speech"])


def lines(sentences, line="{word}\t{tag}", above="", between="\n"):
    blocks = []
    for n, (text, tags) in enumerate(sentences, 1):
        pairs = enumerate(zip(text.split(), tags.split()), 1)
        rows = [above.format(n=n, text=text), *(line.format(n=n, i=i, word=word, tag=tag) for i, (word, tag) in pairs)]
        blocks.append("".join(f"{row}\n" for row in rows if row))
    return between.join(blocks)


@both_taggings
@pytest.mark.parametrize("line", ["{word}\t{tag}", "{word} {tag}", "{word} _ _ {tag}"])
@pytest.mark.parametrize("comment", ["# id s{n}\tdomain=en", "# {n}", "# sent-id = {n}", "# {text}", "#id={n}", "#"])
def test_comments_are_left_out_whatever_they_say(read, sentences, line, comment):
    examples, notes = read(lines(sentences, line, comment))
    assert examples == sentences
    assert "Left out 4 comments" in notes and "--no-comments" in notes


@pytest.mark.parametrize("token", ["#", "#tag"])
def test_a_hash_can_be_a_token_even_at_every_start(read, token):
    sentences = [(f"{token} {text} {token}", f"O {tags} O") for text, tags in ENTITIES]
    assert read(lines(sentences))[0] == sentences


def test_a_line_that_could_be_a_comment_or_a_token_is_asked_about(read):
    content = lines(PARTS_OF_SPEECH, above="#\tSYM")
    with pytest.raises(TprogError, match=r"line 1 .* --comments or --no-comments"):
        read(content)
    assert read(content, comments=True)[0] == PARTS_OF_SPEECH
    assert read(content, comments=False)[0][0] == ("# Owls hunt late .", "SYM NOUN VERB ADV PUNCT")


@both_taggings
@pytest.mark.parametrize(
    "line",
    [
        "{i}\t{word}\t{tag}",
        "{i} {word} _ {tag} _",
        "{n}\t{i}\t{word}\t{tag}",
        "{i}.0 {word} {tag}",
        "{i}.00 {word} {tag}",
        "{i}E+00\t{word}\t{tag}",
        "{i}.000000000000000000e+00 {word} {tag}",
        "{i}0\t{i}4\t{word}\t{tag}",
        "{n}-{i}\t0-{i}0\t{word}\t{tag}",
        '"{i}" "{word}" "{tag}"',
    ],
)
def test_a_column_that_counts_tokens_is_an_index(read, sentences, line):
    assert read(lines(sentences, line))[0] == sentences


def test_one_faulty_number_leaves_an_index_an_index(read):
    assert read(lines(ENTITIES, "{i}\t{word}\t{tag}").replace("2\tknow", "n/a\tknow"))[0] == ENTITIES


def test_a_blank_line_does_not_end_a_sentence_whose_numbers_run_on(read):
    examples, notes = read(lines(ENTITIES, "{i}\t{word}\t{tag}").replace("3\tJon", "\n3\tJon"))
    assert examples == ENTITIES
    assert "Left out 1 blank line" in notes and "line 8)" in notes


def test_numbers_are_the_tokens_of_two_columns(read):
    sentences = [("1 2 3", "odd even odd"), ("1 2", "odd even"), ("1 2 3 4", "odd even odd even")]
    assert read(lines(sentences))[0] == sentences


def test_entity_tags_can_come_before_their_tokens(read):
    examples, notes = read(lines(ENTITIES, "{tag}\t{word}"))
    assert examples == ENTITIES
    assert "the input is column 2, and the output column 1" in notes
    assert read(lines(ENTITIES, "{tag}\t{i}0\t{i}4\t{word}"))[0] == ENTITIES


def test_of_two_tag_columns_the_note_names_both(read):
    content = lines(ENTITIES, "{i}\t{word}\t{tag}\tO", "#\tletter/{n}\t[2010-03-0{n}]")
    examples, notes = read(content, "a.tsv")
    assert examples == ENTITIES
    assert "the input is column 2, and the output column 3; not used: column 1, column 4" in notes
    assert read(content, "a.tsv", output_column=4)[0][0][1] == "O O O O"


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{word}\tN\t{tag}\tO"),
        ("", "{i}\t{word}\tB-NP\t{tag}"),
        ("", "{i}\t{word}\tS-SEG\t{tag}"),
        ("TOKEN\tNE\tMISC\n", "{word}\t{tag}\tline{n}"),
    ],
)
def test_the_outer_entities_are_found_among_other_columns(read, header, line):
    assert read(header + lines(ENTITIES, line))[0] == ENTITIES


@pytest.mark.parametrize(
    ("names", "line"),
    [("ID FORM UPOS HEAD DEPREL", "{i}\t{word}\t{tag}\t0\tdep"), ("UPOS DEPREL FORM", "{tag}\tdep\t{word}")],
)
def test_conllu_plus_places_its_own_columns(read, names, line):
    content = f"# global.columns = {names}\n" + lines(PARTS_OF_SPEECH, line, "# sent_id = {n}")
    assert read(content)[0] == PARTS_OF_SPEECH
    assert read(content, output_column="deprel")[0][0][1] == "dep dep dep dep"


def test_a_line_without_a_token_is_left_out(read):
    examples, notes = read(lines(ENTITIES).replace("know\tO\n", "know\tO\n\tO\n"))
    assert examples == ENTITIES
    assert "Left out 1 line without a token" in notes and "line 8)" in notes


@pytest.mark.parametrize("slip", ["know O", "know\t\tO", "know\xa0O", "know \tO\t", "know,O"])
def test_a_slip_in_a_separator_costs_nothing(read, slip):
    assert read(lines(ENTITIES).replace("know\tO", slip))[0] == ENTITIES


@pytest.mark.parametrize("slip", ["know", "know\t"])
def test_a_token_without_a_tag_is_refused(read, slip):
    with pytest.raises(TprogError, match="line 7 has 1 column"):
        read(lines(ENTITIES).replace("know\tO", slip))


def test_a_space_before_a_tab_is_a_token(read, saved):
    content = "\n".join(f"{a}\tB\n{b}\tI\n \tS\n{c}\tB\n" for a, b, c in ("isa", "toy", "bei"))
    assert read(content)[0][0] == ("i s ␣ a", "B I S B")
    assert read_splits(saved(content)).dataset.tokenizer == "characters"


@both_taggings
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("sentence_id,words,labels\n", "{n},{word},{tag}"),
        ("Word;Tag;Sentence #\n", "{word};{tag};Sentence: {n}"),
        ("position,token,tag\n", "{i},{word},{tag}"),
        ("position,token,tag\n", "{i}.0,{word},{tag}"),
        ("sentence_id,class,before\n", "{n},{tag},{word}"),
        ("", "{n}\t{word}\t{tag}"),
        ("", '{{"sent": "s{n}", "token": "{word}", "tag": "{tag}"}}'),
    ],
)
def test_rows_of_one_token_are_joined_into_sentences(read, sentences, header, row):
    content = header + lines(sentences, row, between="")
    examples, notes = read(content)
    assert examples == sentences
    assert "--sentence-column" in notes


def test_a_sentence_may_be_named_in_its_first_row_only(read, inputs_of):
    content = "Sentence #,Word,Tag\n" + "".join(f"S {n}" + lines([s], ",{word},{tag}") for n, s in enumerate(ENTITIES))
    assert read(content)[0] == ENTITIES
    assert inputs_of(content) == [tuple(text.split()) for text, _ in ENTITIES]


def test_rows_that_could_be_tokens_or_examples_are_asked_about(read):
    sentences = [(text[:-2], tags.removesuffix(" PUNCT")) for text, tags in PARTS_OF_SPEECH]
    content = "id,word,tag\n" + lines(sentences, "{n},{word},{tag}", between="")
    with pytest.raises(TprogError, match="--sentence-column none for examples, or --sentence-column id"):
        read(content)
    assert read(content, sentence_column="id")[0] == sentences
    assert len(read(content, sentence_column="none", input_column="word", output_column="tag")[0]) == 12


@pytest.mark.parametrize(("above", "between"), [("<>", "<end>\n"), ("-----", "")])
def test_markers_in_place_of_blank_lines_are_pointed_out(read, above, between):
    content = lines(PARTS_OF_SPEECH, "{word} {tag}", above, between)
    with pytest.raises(TprogError, match=f"line 1 is '{above}'.* --format"):
        read(content)
    with pytest.raises(TprogError, match=f"line 1 has 1 column.*'{above}'.* only a blank line ends a sentence"):
        read(content, format="conll")


@both_taggings
@pytest.mark.parametrize("line", ["{word}\t{tag}", "{word} {tag}"])
@pytest.mark.parametrize(
    "heading", ["// {n}", "#S{n} news", "%% sent{n}", "; {text}", "Sentence: {n}", "<s id={n}>", "// {n}\n// {text}"]
)
def test_comments_with_other_marks_are_left_out_where_they_open_the_sentences(read, sentences, line, heading):
    examples, notes = read(lines(sentences, line, heading))
    assert examples == sentences
    assert "--no-comments" in notes


@pytest.mark.parametrize("opener", ["<s> START", "// X", "{n}. LS", "({n}) LS", "@user{n} NOUN", "[CLS] c{n}"])
def test_a_token_that_opens_every_sentence_stays(read, opener):
    examples, _ = read(lines(PARTS_OF_SPEECH, "{word} {tag}", opener))
    assert examples[0][0] == opener.format(n=1).split()[0] + " Owls hunt late ."


def test_a_numbered_opener_with_a_plausible_tag_is_asked_about(read):
    content = lines(PARTS_OF_SPEECH, "{word} {tag}", "#{n} NUM")
    with pytest.raises(TprogError, match="--comments or --no-comments"):
        read(content)
    assert read(content, comments=True)[0] == PARTS_OF_SPEECH
    assert read(content, comments=False)[0][0][0] == "#1 Owls hunt late ."


def test_comments_may_follow_a_header(read):
    assert read("TOKEN\tNE\n" + lines(ENTITIES, above="# news:id = {n}"))[0] == ENTITIES


@pytest.mark.parametrize("line", ["{word}\t{tag}", "{word}\tN\t{tag}"])
def test_words_before_a_tab_may_hold_spaces(read, line):
    content = lines(PARTS_OF_SPEECH, line).replace("e\t", "e x y\t").replace("s\t", "s z\t", 3)
    examples, _ = read(content)
    assert examples[0] == ("Owls␣z hunt late␣x␣y .", "NOUN VERB ADV PUNCT") and len(examples) == 4


@pytest.mark.parametrize("line", ["{word}\t{tag}\t_", "{i}\t{word}\t_\t_\t{tag}\t_\t0\tdep\t_\t_"])
def test_an_empty_column_is_not_learned(read, line):
    with pytest.raises(TprogError, match=r"Every tag .* is _.* --output-column"):
        read(lines(PARTS_OF_SPEECH, line))


def test_sentences_without_blank_lines_are_pointed_out(saved):
    with pytest.raises(TprogError, match="Put a blank line after each sentence"):
        read_splits(saved(lines(ENTITIES, between="")))


def test_characters_with_their_place_in_a_word_are_language(saved):
    sentences = [(f"{a}0 {b}1 好0", "B-PER I-PER O") for a, b in ("小明", "老王", "阿强", "大山")]
    assert read_splits(saved(lines(sentences))).dataset.vocabulary is None


@pytest.mark.parametrize("top", ["// doc1\n", "%% free to use\n%% version 2\n\n"])
def test_a_usual_comment_need_not_open_every_sentence(read, top):
    assert read(top + lines(ENTITIES, "{word} {tag}"))[0] == ENTITIES


@pytest.mark.parametrize("line", ["en:{word}\t{tag}", "{n},zh-min-nan:{word},{tag}"])
def test_a_language_before_every_token_is_refused(read, line):
    with pytest.raises(TprogError, match=r"Every token .* has a prefix"):
        read(lines(ENTITIES, line))
