"""`report.html`: one page, with nothing to fetch, that shows how a run's program works."""

import contextlib
from collections.abc import Sequence
from pathlib import Path, PurePath

from tprog.data.examples import Example, Examples
from tprog.data.metrics import predict_examples, split_metrics
from tprog.errors import TprogError, counted
from tprog.program import POSITIONS, TOKENS, Program, WordClass
from tprog.program.program import Tokens
from tprog.store.manifest import write_own_file
from tprog.store.proofs import current_proofs
from tprog.store.runs import METRICS, REPORT, TEST_EXAMPLES, Finished, PathLike, Run
from tprog.view.examples import Attempt, choose_examples, harmless_tokens, try_examples
from tprog.view.listing import listing_of
from tprog.view.machines import moves_of
from tprog.view.network import view_of
from tprog.view.pages import render
from tprog.view.proofs import proof_lines
from tprog.view.scores import Metrics, headline
from tprog.view.summary import summarize

_SENTENCES = 6  # of the right ones, and of the wrong


def write_report(folder: PathLike | Finished, examples: Sequence[Tokens | str] = ()) -> Path:
    """Write `report.html`, one self-contained page that shows how a run's program works.

    Args:
        folder: A run's folder, any that holds a `program.json`, or the result of `learn`. A result that has no
            folder gets a temporary one, which lasts until Python exits.
        examples: Inputs to trace, before some of the run's test examples.

    Returns:
        The path of the page, which is in `folder`.

    Raises:
        TprogError: If the folder holds no program, a file in it is damaged, or the program refuses an example.

    Example:
        >>> _ = tprog.compile(rasp.library.hist(), "hist", vocabulary="a b", max_length=4)
        >>> tprog.report("hist", ["a b a"]).name
        'report.html'
    """
    run = Run.open(folder)
    program = run.program()
    metrics: Metrics = run.metrics() if run.holds(METRICS) else {}
    test = run.test_examples() if run.holds(TEST_EXAMPLES) else ()
    try:
        if program.checked and program.checked.edited:
            metrics = _measured_anew(program, metrics, test)
        summary = summarize(program, metrics)
        listed = metrics.get("mistakes") or ()
        mistakes = try_examples(program, [Example(tuple(row["input"]), tuple(row["wanted"])) for row in listed])
        network = view_of(metrics["model"]) if metrics.get("model") else None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise TprogError(f"{run.folder / METRICS} is damaged ({error!r}). Restore it or make it again.") from error
    outcomes = try_examples(program, test)
    own = [examples] if isinstance(examples, str) else examples
    traced = choose_examples(program, own, [*mistakes, *outcomes], test)
    listing = listing_of(program)
    numbers = {name: n for n, name in enumerate([TOKENS, POSITIONS, *(op.name for op in program.operations)])}
    page = render(
        "report.html",
        title=PurePath(str(metrics.get("source") or run.folder.resolve())).name,
        program=program,
        summary=summary,
        network=network,
        training=metrics.get("training"),
        proofs=[_proof_text(program, proof) for proof in current_proofs(run, program)],
        listing=listing,
        numbers=numbers,
        lines={"output" if name is None else str(numbers[name]): at for name, at in listing.definitions.items()},
        examples=traced,
        scans=[(scan, moves_of(scan, program, [each.trace for each in traced])) for scan in program.scans],
        word_classes=[operation for operation in program.operations if isinstance(operation, WordClass)],
        sentences=_sentences(program, outcomes),
    )
    write_own_file(run.folder, REPORT, page)
    return run.folder / REPORT


def _measured_anew(program: Program, metrics: Metrics, test: Examples) -> Metrics:
    """Only what holds of an edited program: its scores now, on the test examples if it still takes them."""
    kept = {name: metrics[name] for name in ("source", "baselines") if name in metrics}
    with contextlib.suppress(TprogError):
        if test:
            kept[headline(metrics)[0]] = split_metrics(predict_examples(program, test), test, program.layout)
    return kept


def _proof_text(program: Program, proof: Metrics) -> str:
    """The tokens that it is over are counted, not listed, where they would give the examples away."""
    private = set(program.known_tokens).difference(harmless_tokens(program))
    if not set(map(str, private)).isdisjoint(proof["vocabulary"]):
        proof = {**proof, "vocabulary": [counted(len(proof["vocabulary"]), "token")]}
    return " ".join(proof_lines(proof, [other["name"] for other in proof["others"]]))


def _sentences(program: Program, outcomes: Sequence[Attempt]) -> list[Attempt]:
    """For a program over natural language, some sentences of each verdict."""
    if not program.reads_language or (not program.layout.gives_label and program.layout.slots(1) > 1):
        return []
    return [o for right in (True, False) for o in [o for o in outcomes if o.right == right][:_SENTENCES]]
