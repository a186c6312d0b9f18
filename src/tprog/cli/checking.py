"""The commands that check a program: on examples, against its other forms, and on every input."""

import sys
from dataclasses import asdict
from typing import Any

import tprog
from tprog.cli.display import exit_if_interrupted, progress_display
from tprog.cli.output import print_json, print_lines, print_table, tokens_text
from tprog.cli.scores import print_scores
from tprog.data.metrics import percent
from tprog.data.readers import ReadOptions
from tprog.errors import counted
from tprog.store.runs import REPORT, UNREFINED_FORM
from tprog.view.proofs import proof_lines
from tprog.view.scores import detail_tables, named_baselines

_STATUS = {"proved": 0, "different": 1, "unknown": 3}


def evaluate(
    target: str,
    source: str | None = None,
    *,
    vocab_size: int | None = None,
    max_length: int | None = None,
    symbols: str | None = None,
    examples: int | None = None,
    data_seed: int = 0,
    as_published: bool = False,
    as_json: bool = False,
    reading: ReadOptions,
) -> None:
    """Score a program, in all and by length, and show its shortest failures and what an edit changed.

    Args:
        target: A run's folder, a program.json, or RASP as FILE.py:NAME.
        source: A task, data or FILE.py:FUNCTION; by default the run's test examples.
        vocab_size: A task's |V|, which counts the special tokens.
        max_length: A task's N, which counts the marks <s> and </s>, unlike compile's. For data: the most tokens.
        symbols: A FUNCTION's tokens; by default SYMBOLS, or the program's.
        examples: How many fresh inputs to draw (10,000).
        data_seed: Seeds the drawing of inputs.
        as_published: Draw a task's inputs as the authors do.
        as_json: Print the result as JSON.
    """
    scores = tprog.evaluate(
        target, source, vocab_size=vocab_size, max_length=max_length, examples=examples, data_seed=data_seed,
        reading=reading, symbols=symbols, as_published=as_published,
    )  # fmt: skip
    if as_json:
        print_json(scores)
        return
    print_lines(*scores["notes"], "")
    own = {"program": scores}
    if edit := scores.get("edit"):
        _print_edit(edit, scores["examples"])
        own = {"edited program": scores, "before the edit": edit.get("before")}
    print_scores("", own | named_baselines(scores))
    for table in detail_tables(scores):
        print()
        print_table(table.header, table.rows)
    print()
    print_scores("length", scores["by_length"], "confusion" in scores)
    if failures := scores["failures"]:
        print("\nThe shortest inputs that it gets wrong:")
        rows = ([tokens_text(failure[key]) for key in ("input", "output", "predicted")] for failure in failures)
        print_table(("input", "wanted", "program"), rows)


def _print_edit(edit: dict[str, Any], examples: int) -> None:
    print_lines(f"The edit to program.py {', '.join(edit['changes'])}.")
    if "before" in edit:
        outcome = f": {edit['mended']:,} became right, and {edit['broke']:,} wrong" * bool(edit["changed"])
        print(f"It changes the output on {edit['changed']:,} of {counted(examples, 'example')}{outcome}.")
    if rows := edit.get("examples"):
        print_table(list(rows[0]), (list(map(tokens_text, row.values())) for row in rows))
    print()


def verify(target: str, *, quick: bool = False, thorough: bool = False, as_json: bool = False) -> None:
    """Check that every form of a program gives the same outputs. This runs the folder's program.py.

    Args:
        target: A run's folder, a program.json, or RASP as FILE.py:NAME.
        quick: Compare on about a thousand inputs.
        thorough: Compare on up to a million.
        as_json: Print the result as JSON.
    """
    with progress_display() as monitor:
        result = tprog.verify(target, quick=quick, thorough=thorough, monitor=monitor)
    if as_json:
        print_json({"agree": result.agree, **asdict(result)})
    elif result.counterexample is not None:
        print(f"The forms differ on: {tokens_text(result.counterexample.input) or '(the empty input)'}")
        outputs = result.counterexample.outputs.items()
        print_table(
            ("form", "output"), ((name, out if isinstance(out, str) else " ".join(out)) for name, out in outputs)
        )
    else:
        listed = f"every input of up to {counted(result.exhaustive_length, 'token')}" * (result.exhaustive_length > 0)
        sampled = f"a sample of up to {result.longest} tokens" * (result.longest > result.exhaustive_length)
        print(f"All forms agree on {' and on '.join(filter(None, (listed, sampled)))}.")
        print_table(("form", "inputs"), ((name, f"{count:,}") for name, count in result.forms.items()))
        if len(set(result.forms.values())) > 1:
            print("A form with fewer inputs was run on those of its own lengths and tokens.")
        if UNREFINED_FORM in result.forms:
            print("Refinement changed the program, so the trained model was compared with the unrefined one only.")
    if result.realistic_agreement is not None and not as_json:
        share = percent(result.realistic_agreement)
        print(f"The weights are realistic, and no exact form. They give the program's output on {share} of a sample.")
    if not result.agree:
        sys.exit(1)


def prove(
    first: str,
    second: str,
    *,
    max_length: int | None = None,
    vocabulary: str | None = None,
    assume: str | None = None,
    time_limit: float | None = None,
    as_json: bool = False,
) -> None:
    """Prove two programs equal, or give a shortest input on which they differ. Exit status 0, 1, or 3 for unknown.

    Args:
        first: A run's folder, a program.json, RASP as FILE.py:NAME, or a task.
        second: Another; or a property, which is RASP that reads `output`.
        max_length: The most tokens. By default the programs' limit, or all lengths, or else 32.
        vocabulary: The tokens, such as 'a b c'. By default the programs'.
        assume: RASP, as FILE.py:NAME, that is true everywhere on the inputs that count.
        time_limit: Stop after this many seconds. By default, after about a minute's work.
        as_json: Print the result as JSON.
    """
    from tprog.verification.proof.prove import run_of

    with progress_display() as monitor, monitor.catching_ctrl_c():
        proof = tprog.prove(
            first,
            second,
            max_length=max_length,
            vocabulary=vocabulary,
            assume=assume,
            time_limit=time_limit,
            monitor=monitor,
        )
    if as_json:
        print_json(proof.to_json())
    else:
        print_lines(*proof_lines(proof.to_json(), [second, *filter(None, [assume])]))
    if proof.outputs and not as_json:
        print_table(("program", "output"), zip((first, second), map(tokens_text, proof.outputs)))
        variable = "" if proof.variable is None else f", and the first variable that differs is {proof.variable}"
        print_lines(f"The first position is {proof.position}{variable}.")
    if (run := run_of(first)) is not None and run.holds(REPORT):
        monitor.say(f"To show this in the report, run: tprog report {run.folder}")
    exit_if_interrupted(monitor)
    sys.exit(_STATUS[proof.result])
