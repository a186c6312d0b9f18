"""Tokenizers and spelling features. Emitted programs carry these functions' source, so each stands alone."""

import re
from collections.abc import Callable


def split_on_spaces(text: str) -> list[str]:
    return text.split()


def split_into_characters(text: str) -> list[str]:
    return list(text)


def split_into_words(text: str) -> list[str]:
    """Parts punctuation and clitics from words, and leaves text that is already split as it is."""
    pattern = r"""
        (?<!\S) [^\w\s]+ (?!\S)                              # -- and ... between spaces
        | (?:https?://|www\.) \S* [\w/]
        | (?:[^\W\d]{1,2}\.){2,} (?!\w)                      # U.S. and a.m.
        | (?:[A-Z]|Mrs?|Ms|Dr|St|Jr|Inc|Corp|Co|Ltd|No|Gen|Sen|Rep|Gov|Jan|Feb|Aug|Sept|Oct|Nov|Dec) \. (?=[ ,])
        | (?i: \w+? (?=n['’]t\b) | n['’]t\b | ['’] (?:s|d|m|re|ve|ll) \b )
        | (?:(?<!\S)[@\#+-])? \w+ (?: (?:[-./&]|(?<=\d)[,:](?=\d)|['’](?!(?i:s|d|m|re|ve|ll)\b)) \w+ )*
        | \.{2,} | -{2,} | \S
    """
    letters = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e\u200c]+"
    return re.findall(pattern.replace(r"\w+", letters), text, re.VERBOSE)  # \w alone lacks accents and vowel signs


def split_as_model(text: str) -> list[str]:
    raise ValueError("Pass a list of tokens as the model's tokenizer decodes them, or run the program's own folder.")


def word(token: str) -> str:
    return re.sub(r"\d", "0", token)


def lowercase(token: str) -> str:
    return re.sub(r"\d", "0", token.lower())


def verbatim(token: str) -> str:
    return token


def uncased(token: str) -> str:
    return token.lower()


def numberless(token: str) -> str:
    return re.sub(r"[0-9]+", "@", token)


def shape(token: str) -> str:
    kinds = "".join("X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in token)
    return re.sub(r"(.)\1\1+", r"\1\1", kinds)


def prefix(token: str) -> str:
    return re.sub(r"\d", "0", token.lower()[:3])


def suffix(token: str) -> str:
    return re.sub(r"\d", "0", token.lower()[-3:])


TOKENIZERS: dict[str, Callable[[str], list[str]]] = {
    "spaces": split_on_spaces,
    "characters": split_into_characters,
    "words": split_into_words,
}
MODEL_TOKENIZER = "model"  # a language model's own, which is kept in the run's folder
SPLITTERS = {**TOKENIZERS, MODEL_TOKENIZER: split_as_model}
FEATURES: dict[str, Callable[[str], str]] = {
    feature.__name__: feature for feature in (word, lowercase, shape, prefix, suffix, verbatim, uncased, numberless)
}
