"""Plain text, which has inputs only; and what to tell someone who offers it as examples."""

from tprog.data.readers.records import Reading, Record, Request, excerpt
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError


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
