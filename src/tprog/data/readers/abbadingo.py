"""Abbadingo's format for automata: the counts of words and of symbols, then a label, a length and a word a line."""

import json
import re

from tprog.data.readers.records import Reading, Record, Request, excerpt
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted

_STEP = re.compile(r"(.+?)([/:|,])(.+)")
_COUNTS = re.compile(r"\s*(\d{1,12})\s+(\d{1,12})\s*")


def _fits(line: str) -> bool:
    fields = line.split()
    return len(fields) > 1 and fields[1] == str(len(fields) - 2)


def is_abbadingo(file: TextFile, request: Request) -> bool:
    """The lengths confirm it. Lines of inputs could fit by chance, so there the count of words must agree too."""
    first, *rest = file.sample()
    if not (counts := _COUNTS.fullmatch(first)) or sum(map(_fits, rest)) <= 0.8 * len(rest):
        return False
    varied = len({len(line.split()) for line in rest}) > 1
    return (request.need_output and varied) or int(counts[1]) == sum(1 for _ in file.filled()) - 1


def read_abbadingo(file: TextFile, request: Request) -> Reading:
    (where, first), *lines = file.filled()
    if not (counts := _COUNTS.fullmatch(first)):
        raise TprogError(f"{where} is {excerpt(first)!r}. Give the number of words and of symbols there, as in `31 2`.")
    records = []
    for place, line in lines:
        if not _fits(line):
            raise TprogError(f"{place} is {excerpt(line)!r}. Give a label, a length, and that many symbols.")
        label, _, *symbols = line.split()
        records.append(Record(place, tuple(symbols), (label,)))
    if int(counts[1]) != len(records):
        raise TprogError(
            f"{where} promises {counted(int(counts[1]), 'word')}, and there are {len(records):,}. "
            "Correct the count, or fetch the file again if it was cut short."
        )
    if request.need_output and not request.labels and len({record.output for record in records}) == 1:
        _refuse_replies(max(records[:10], key=lambda record: len(record.input)))
    return Reading(file.name, "Abbadingo", records, "label")


def _refuse_replies(trace: Record) -> None:
    """Raises if each symbol is an input and its reply, as in the traces of a Mealy machine."""
    steps = [step for symbol in trace.input if (step := _STEP.fullmatch(str(symbol)))]
    if len(steps) == len(trace.input) > 0:
        row = {"input": [step[1] for step in steps], "output": [step[3] for step in steps]}
        raise TprogError(
            f"Every label in {trace.place.origin} is the same, and {steps[0][2]!r} seems to part each input from its "
            f"reply. Give {trace.place.unit} {trace.place.number} and the others as JSON Lines: {json.dumps(row)}"
        )
