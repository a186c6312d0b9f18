"""Examples inside something else: compressed files, spreadsheets, Parquet, and other libraries' objects."""

import bz2
import datetime
import gzip
import io
import lzma
import re
import shutil
import sys
import zipfile

import openpyxl
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, Subset, SubsetRandomSampler, TensorDataset

from tprog.data.examples import Example
from tprog.data.readers import packing, read_examples, read_splits
from tprog.data.sources import SourceOptions, load_source
from tprog.errors import TprogError

ROWS = [("é b c", "c b é"), ("b c", "c b"), ("c c b", "b c c")]
CSV = "input,output\n" + "".join(f"{a},{b}\n" for a, b in ROWS)
INPUTS = torch.cartesian_prod(torch.arange(3), torch.arange(3))
PAIRS = TensorDataset(INPUTS, INPUTS.flip(1))
EXAMPLES = tuple(Example((str(a), str(b)), (str(b), str(a))) for a, b in INPUTS.tolist())


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("content", [CSV.encode("utf-16"), "".join(f"{a} -> {b}\n" for a, b in ROWS).encode("cp1252")])
def test_a_compressed_file_holds_any_format_and_encoding(read, compress, content):
    assert read(compress(content))[0] == ROWS
    with pytest.raises(TprogError, match="cannot be unpacked"):
        read(compress(content)[:-12])


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_must_hold_one_file(tmp_path, kind):
    (folder := tmp_path / "folder").mkdir()
    (folder / "a.csv").write_bytes(CSV.encode())
    assert len(read_examples(shutil.make_archive(tmp_path / "one", kind, folder))[0]) == 3
    (folder / "b.csv").write_bytes(CSV.encode())
    with pytest.raises(TprogError, match=r"is an archive of .*b\.csv"):
        read_examples(shutil.make_archive(tmp_path / "two", kind, folder))


def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr(packing, "MAX_FILE_BYTES", 1000)
    with pytest.raises(TprogError, match="1,000 bytes once unpacked"):
        read(gzip.compress(CSV.encode() * 100))


def workbook(rows, formats=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for number, code in enumerate(formats, 2):
        book.active.cell(number, 2).number_format = code
    book.create_sheet("Notes").append(["not", "this"])
    book.save(content)
    return content.getvalue()


def test_a_workbooks_first_sheet_is_read(read):
    examples, notes = read(workbook([["My data"], [], ["input", "output"], *ROWS]))
    assert examples == ROWS
    assert "Read only the first sheet" in notes
    with pytest.raises(TprogError, match=r"Read only the first sheet .* not Notes"):
        read(workbook([["A cover page"], ["June"]]))


def test_cells_are_read_as_they_are_shown(read):
    cells = [
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (3.0, "General", "3"),
        (0.25, "0%", "25%"),
        (-1234.5, "#,##0", "-1,235"),
        (True, "General", "TRUE"),
        (datetime.date(2020, 3, 1), "d-mmm", "1-Mar"),
        (datetime.time(9, 5), "h:mm", "9:05"),
        (datetime.time(21, 5), 'hh"h"mm', "21h05"),
        (datetime.datetime(2020, 3, 1, 15, 5), "m/d/yy h:mm AM/PM", "3/1/20␣3:05␣PM"),
        (-2.5, "$0;($0)", "($3)"),
    ]
    content = workbook([["input", "label"], *(["a b", cell[0]] for cell in cells)], [cell[1] for cell in cells])
    assert [label for _, label in read(content)[0]] == [cell[2] for cell in cells]


def test_a_formula_is_read_as_its_value_and_refused_without_one(read):
    rows = [["input", "output", "check"], ["a b", "b a", "=1+1"], ["b c", "=A2"], ["c a", "a c"]]

    def calculated(cell):
        source, content = zipfile.ZipFile(io.BytesIO(workbook(rows))), io.BytesIO()
        with zipfile.ZipFile(content, "w") as book:
            for name in source.namelist():
                book.writestr(name, re.sub(rb"><f>([^<]*)</f><v ?(/|></v)>", cell, source.read(name)))
        return content.getvalue()

    for content in (workbook(rows), calculated(rb"><f>\1</f><v>0</v>")):
        with pytest.raises(TprogError, match="cell B3 has a formula but no value"):
            read(content)
    assert read(calculated(rb' t="str"><f>\1</f><v>c b</v>'))[0][1] == ("b c", "c b")
    assert read(calculated(rb' t="str"><f>\1</f><v></v>'))[0][1] == ("b c", "")
    assert read(workbook(rows[:2]))[0] == [("a b", "b a")]


def test_a_cells_escapes_are_read(read):
    assert read(workbook([["input", "output"], ["a b_x000D_\nc", "c b_x000D_"]]))[0] == [("a b c", "c b")]


@pytest.mark.slow
def test_parquet(read, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.Table.from_pylist([{"input": a.split(), "output": b} for a, b in ROWS])
    parquet.write_table(table.append_column("when", arrow.array([2**62] * 3, arrow.timestamp("us"))), tmp_path / "a")
    content = (tmp_path / "a").read_bytes()
    assert read(content)[0] == ROWS
    with pytest.raises(TprogError, match=r"row 1: .*timestamp.* is not a token"):
        read(content, output_column="when")
    with pytest.raises(TprogError, match="cut short or damaged"):
        read(content[:-20], "a.parquet")


def test_parquet_without_pyarrow_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(TprogError, match="`parquet` extra"):
        read(b"PAR1 PAR1")


class Indexed(Dataset):
    def __len__(self):
        return len(PAIRS)

    def __getitem__(self, index):
        return PAIRS[index % len(PAIRS)]


class Streamed(IterableDataset):
    def __iter__(self):
        return ({"input_ids": tokens, "labels": output} for tokens, output in PAIRS)


@pytest.mark.parametrize(
    ("source", "examples"),
    [
        (PAIRS, EXAMPLES),
        (Indexed(), EXAMPLES),
        (Streamed(), EXAMPLES),
        (Subset(PAIRS, [1, 2, 5]), (*EXAMPLES[1:3], EXAMPLES[5])),
        (DataLoader(PAIRS, batch_size=2, shuffle=True), EXAMPLES),
        (DataLoader(PAIRS, batch_size=2, sampler=SubsetRandomSampler([3, 1, 2])), EXAMPLES[1:4]),
    ],
)
def test_pytorchs_containers_are_sources(source, examples):
    splits = load_source(source, SourceOptions(test=source))
    assert splits.test == examples
    assert {*splits.dataset.train, *splits.dataset.validation} == set(examples)


@pytest.mark.parametrize("name", ["validation", "val", "dev"])
def test_a_validation_split_goes_by_several_names(name):
    assert read_splits({"train": EXAMPLES[2:], name: EXAMPLES[:2]}).dataset.validation == EXAMPLES[:2]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_too_large_for_the_time_is_refused_by_its_unpacked_size(saved, pack):
    path = saved(pack(b"input,output\n" + b"a b,b a\n" * 1_000_000))
    with pytest.raises(TprogError, match="--time-limit"):
        load_source(path, SourceOptions(), seconds=1)


def test_reading_stops_when_its_time_is_up():
    with pytest.raises(TprogError, match="--time-limit"):
        load_source([(str(n), str(n)) for n in range(100)], SourceOptions(), seconds=0)


def test_a_readme_beside_the_data_in_an_archive_is_ignored(read):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("README.txt", "Pairs of letters")
        archive.writestr("pairs.csv", "input,output\na b,b a\n")
    assert read(content.getvalue())[0] == [("a b", "b a")]
