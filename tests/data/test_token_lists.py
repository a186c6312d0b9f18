import numpy as np
import pytest

from tprog.data.token_lists import listed_tokens
from tprog.errors import TprogError


@pytest.mark.parametrize("by_character", [False, True])
@pytest.mark.parametrize(
    ("spellings", "tokens"),
    [
        (["0 1 2", "0,1,2", "0, 1, 2", "[0,1,2]", "[0 1 2]", "(0, 1, 2)", "0;1;2", "0|1|2", " 0 1 2 1\n"], "0 1 2"),
        ([range(3), {2, 1, 0}, np.arange(3), ["0", 1, 2], "['0', '1', '2']"], "0 1 2"),
        (["yes,no", "[yes, no]", '["yes", "no"]'], "yes no"),
        (["+,-,*", "+ - *"], "+ - *"),
        (["-1,0.5", "-1 0.5"], "-1 0.5"),
        (["a , b"], "a , b"),
        (["[ a ]"], "[ a ]"),
        (["[CLS] B-PER don't"], "[CLS] B-PER don't"),
        (['["0-9"]', ["0-9"]], "0-9"),
    ],
)
def test_each_way_to_list_tokens_gives_the_same(spellings, tokens, by_character):
    for given in spellings:
        assert listed_tokens(given, "--flag", by_character=by_character) == tuple(tokens.split()), given


@pytest.mark.parametrize("word", ["xyz", "012", "()[]", "[]", "[01]", "abc,.", "01+-"])
def test_one_word_is_its_characters_or_is_refused(word):
    assert listed_tokens(word, "--symbols", by_character=True) == tuple(word)
    with pytest.raises(TprogError, match="spaces between"):
        listed_tokens(word, "--vocabulary")


@pytest.mark.parametrize(
    "given",
    ["0-9", "[a-z]", "0-9a-f", "0..9", "0 to 9", "0-9 +", "0,1,...,9", "range(10)", "{0,1,2}", "0,1 2", "5", "", [], 5],
)
def test_what_is_no_plain_list_is_refused(given):
    with pytest.raises(TprogError, match="--flag is"):
        listed_tokens(given, "--flag", by_character=True)
