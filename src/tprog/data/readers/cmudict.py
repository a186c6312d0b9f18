"""CMUdict's format for pronunciations: a word, then its ARPAbet phones, with spaces between them all."""

import re

from tprog.data.readers.records import Reading, Record, Request, excerpt, left_out
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

_COMMENT = ";;;"
_VOWEL = re.compile(r"(A[AEHOWXY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?")
_CONSONANT = re.compile(r"[BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG")
_VARIANT = re.compile(r".+\(\d+\)")


def _is_entry(line: str) -> bool:
    word, *phones = line.split()
    others = [phone for phone in phones if not _CONSONANT.fullmatch(phone)]
    return "\t" not in line and bool(others) and all(map(_VOWEL.fullmatch, others)) and not _VOWEL.fullmatch(word)


def is_cmudict(file: TextFile, request: Request) -> bool:
    lines = [line for line in file.sample()[:300] if not line.startswith(_COMMENT)]
    separated = all(re.search(r"[,;|>]", line) for line in lines)
    return not separated and sum(map(_is_entry, lines)) > 0.9 * len(lines)


def read_cmudict(file: TextFile, request: Request) -> Reading:
    records, variants = [], []
    for place, line in file.filled():
        if line.startswith(_COMMENT):
            continue
        word, *phones = line.partition(" #")[0].split()
        if request.need_output and not phones:
            raise TprogError(f"{place} is {excerpt(line)!r}. Give a word and its phones, as in `CAT K AE1 T`.")
        if _VARIANT.fullmatch(word):
            variants.append(place)
        else:
            records.append(Record(place, word, tuple(phones)))
    notes = left_out(variants, "line", "with a word's further pronunciation")
    return Reading(file.name, "CMUdict", records, notes=notes)
