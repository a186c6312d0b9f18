"""The notes that say what was read, and how it was understood."""

from collections.abc import Mapping, Sequence

from tprog.data.examples import Examples
from tprog.data.readers.checks import Located
from tprog.data.readers.interpretation import Interpretation
from tprog.data.readers.labels import labels_of
from tprog.data.readers.records import Reading, excerpt, listing
from tprog.errors import counted


def describe_reading(reading: Reading, examples: Sequence[Located], meaning: Interpretation) -> str:
    labels = labels_of(examples)
    kind = "label" if meaning.labelled or meaning.aligned else "output token"
    return (
        f"Read {reading.origin} ({reading.format}): {counted(len(examples), 'example')}, "
        f"{counted(len(labels), kind)} ({listing(map(_token, sorted(labels)))})."
    )


def describe_first(examples: Sequence[Located]) -> str:
    place, example = examples[0]
    tokens, output = (excerpt(" ".join(map(_token, side)), 80) for side in (example.tokens, example.output))
    return f"The first example ({place}) has {counted(len(example.tokens), 'token')}: {tokens} -> {output}"


def _token(token: str | None) -> str:
    """In quotation marks, if spaces alone would not show where it ends."""
    return "(unscored)" if token is None else token if token.split() == [token] else repr(token)


def describe_interpretation(meaning: Interpretation, reading: Reading) -> str:
    kind = "natural language" if meaning.language else "symbols"
    flags = ["--no-language" if meaning.language else "--language", "--tokenizer"]
    outputs = ""
    if not meaning.labelled and any(isinstance(record.output, str) for record in reading.records[:100]):
        flags.append("--output-tokenizer")
        outputs = "" if meaning.outputs == meaning.inputs else f", and outputs {meaning.outputs}"
    choices = f"{', '.join(flags[:-1])} and {flags[-1]}"
    return f"Took the inputs as {kind}; text is split {meaning.inputs}{outputs}. {choices} change that."


def compare_splits(parts: Mapping[str, Examples], meaning: Interpretation) -> list[str]:
    """Notes on given splits that overlap the training examples, or have labels that those lack."""
    inputs = {example.tokens for example in parts["train"]}
    labels = set[str | None]().union(*(example.output for example in parts["train"]), [None])
    notes = []
    for role in ("test", "validation"):
        examples = parts.get(role, ())
        if seen := sum(example.tokens in inputs for example in examples):
            notes.append(f"The training data also hold {seen:,} of the {len(examples):,} {role} inputs.")
        unknown = {label for example in examples for label in example.output} - labels
        if unknown and (meaning.labelled or meaning.aligned):
            notes.append(
                f"The {role} data have labels that the training data lack: {listing(sorted(map(str, unknown)))}."
            )
    return notes
