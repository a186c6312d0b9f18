from typing import Annotated, Any

from typer import Argument, Option

from tprog.cli.flags import AsJson, Target, VocabSize, flags_for, read_options
from tprog.cli.output import print_json, print_table, tokens_text
from tprog.cli.scores import print_details, print_failures, print_scores
from tprog.data.readers import ReadOptions
from tprog.errors import counted, printable


@flags_for("reading", read_options)
def command(
    target: Target,
    source: Annotated[
        str | None, Argument(help="A task, data or FILE.py:FUNCTION; by default the run's test examples.")
    ] = None,
    vocab_size: VocabSize = None,
    max_length: Annotated[
        int | None,
        Option(help="A task's N, which counts the marks <s> and </s>, unlike compile's. For data: the most tokens."),
    ] = None,
    symbols: Annotated[str | None, Option(help="A FUNCTION's tokens; by default SYMBOLS, or the program's.")] = None,
    examples: Annotated[int | None, Option(help="How many fresh inputs to draw (10,000).")] = None,
    data_seed: Annotated[int, Option(help="Seeds the drawing of inputs.")] = 0,
    as_published: Annotated[bool, Option("--as-published", help="Draw a task's inputs as the authors do.")] = False,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Score a program, in all and by length, and show its shortest failures and what an edit changed."""
    from tprog.learning.evaluate import evaluate
    from tprog.view.scores import named_baselines

    scores = evaluate(
        target, source, vocab_size=vocab_size, max_length=max_length, examples=examples, data_seed=data_seed,
        reading=reading, symbols=symbols, as_published=as_published,
    )  # fmt: skip
    if as_json:
        print_json(scores)
        return
    print(*map(printable, scores["notes"]), "", sep="\n")
    own = {"program": scores}
    if edit := scores.get("edit"):
        _print_edit(edit, scores["examples"])
        own = {"edited program": scores, "before the edit": edit.get("before")}
    print_scores("", own | named_baselines(scores))
    print_details(scores)
    print()
    print_scores("length", scores["by_length"], "confusion" in scores)
    print_failures("The shortest inputs that it gets wrong:", scores["failures"])


def _print_edit(edit: dict[str, Any], examples: int) -> None:
    print(printable(f"The edit to program.py {', '.join(edit['changes'])}."))
    if "before" in edit:
        outcome = f": {edit['mended']:,} became right, and {edit['broke']:,} wrong" * bool(edit["changed"])
        print(f"It changes the output on {edit['changed']:,} of {counted(examples, 'example')}{outcome}.")
    if rows := edit.get("examples"):
        print_table(list(rows[0]), (list(map(tokens_text, row.values())) for row in rows))
    print()
