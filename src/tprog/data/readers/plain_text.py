"""Plain text, which has inputs only; and what to tell someone who offers it as examples."""

from collections import Counter

from tprog.data.readers.records import Reading, Record, Request, excerpt
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

_MOST_MARKERS = 4


def read_text(file: TextFile, request: Request) -> Reading:
    if request.need_output:
        place, line = next(file.filled())
        raise TprogError(
            f"{file.name} holds lines of text, and no outputs that can be told from them: {place.unit} {place.number} "
            f"is {excerpt(line)!r}. Give each line an input, a tab or an arrow, and its output, as in "
            "`a b c -> c b a`. Or name a folder with one file per class, or the file's format with --format."
        )
    records = [Record(file.place(index), line, None) for index, line in enumerate(file.lines)]
    as_table = ["Took each whole line as one input; --header or --input-column reads a table."]
    return Reading(file.name, "text", records, notes=as_table * (file.suffix in (".csv", ".tsv")))


def refuse_marked_blocks(file: TextFile) -> None:
    """Raises if the file has a token and a tag on most lines, and marker lines where blank ones should be."""
    lines = [line.strip() for line in file.sample()]
    rows = [line.split() for line in lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return
    width, count = widths.most_common(1)[0]
    tags = {row[-1] for row in rows if len(row) == width}
    others = Counter(
        line for line, row in zip(lines, rows) if len(row) != width and not line.startswith(("# ", "-DOC"))
    )
    markers = [line for line, times in others.items() if times > (2 if line.isalpha() else 1)]
    tagged = count > len(rows) / 2 and len(tags) <= count / 2
    if tagged and len(markers) <= _MOST_MARKERS and sum(others[line] for line in markers) > 0.8 * others.total():
        place, line = next((place, line) for place, line in file.filled() if line in markers)
        raise TprogError(
            f"Most lines of {file.name} look like a token and a tag, but {place.unit} {place.number} is "
            f"{excerpt(line)!r}. Blank lines must part the sequences: replace such lines with blank ones."
        )
