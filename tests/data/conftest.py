import pytest

from tprog.data.readers import ReadOptions, read_examples, read_inputs
from tprog.program import TOKENS, Program


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(saved):
    """Reads content as a file. Gives each example as two strings of tokens, with `␣` for a space, and the notes."""

    def spaced(tokens):
        return " ".join(str(token).replace(" ", "␣") for token in tokens)

    def read_content(content, name="data", **options):
        examples, notes = read_examples(saved(content, name), ReadOptions(**options))
        return [(spaced(example.tokens), spaced(example.output)) for example in examples], "\n".join(notes)

    return read_content


@pytest.fixture
def inputs_of(saved):
    """Reads content as a file of inputs, for a program with these fields. Gives the tokens of each."""

    def read_content(content, name="data", vocabulary=None, **fields):
        program = Program((), TOKENS, vocabulary, **fields)
        rows, _ = read_inputs(saved(content, name), ReadOptions(), program)
        return [tuple(map(str, program.read(row))) for _, row in rows]

    return read_content
