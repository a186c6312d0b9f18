"""`prove`: pose the question, decide it, and keep the answer with the run that it is about."""

from dataclasses import replace
from operator import or_
from pathlib import Path

from tprog.budget import bounded
from tprog.data.user_code import is_reference
from tprog.errors import TprogError
from tprog.progress import Monitor
from tprog.rasp.programs import Vocabulary
from tprog.store import runs
from tprog.store.proofs import Record, save_proof, subject_of
from tprog.targets import Target, find_run
from tprog.verification.proof.posing import is_task, loaded, pose
from tprog.verification.proof.side_conditions import decide_with_side_conditions
from tprog.verification.proof.verdict import Proof, reason_to_stop

DEFAULT_SECONDS = 60.0


def prove(
    first: Target,
    second: Target,
    *,
    max_length: int | None = None,
    vocabulary: Vocabulary | None = None,
    assume: Target | None = None,
    time_limit: float | None = None,
    monitor: Monitor | None = None,
) -> Proof:
    """Prove that two programs give the same output, or find a shortest input on which they do not.

    Args:
        first: A run's folder, a `program.json`, `FILE.py:NAME`, a task's name, a `Program` or a RASP expression.
        second: Another; or a property, which is an expression that reads `rasp.output` and must be true everywhere.
        max_length: The most tokens in an input. By default the programs' limit, or else all lengths, or else 32.
        vocabulary: The tokens of the inputs. By default the programs' own, or those that they were checked on.
        assume: An expression that is true everywhere on the inputs that count.
        time_limit: Seconds after which the result is "unknown", with the length that was reached. Without it, the
            work of about a minute is counted, so that a verdict repeats on a busy machine.
        monitor: Is told of the progress, and can stop the proof.

    Returns:
        The `result`, which is "proved", "different" or "unknown"; the `max_length` up to which it is proved, which is
        None for all; and for a difference the `input`, both `outputs`, and the first `position` and `variable`.

    Raises:
        TprogError: If a target is a Python function, or the two differ in vocabulary, length limit or kind of output.

    Example:
        >>> tprog.prove(rasp.library.sort(), "reverse", vocabulary="0 1")
        <Proof: different on ['0', '1']>
        >>> tprog.prove(rasp.library.sort(), rasp.output != "x", vocabulary="a b", max_length=12)
        <Proof: proved for inputs of up to 12 tokens>
    """
    (monitor := replace(monitor or Monitor())).start(time_limit, otherwise=DEFAULT_SECONDS)
    run, others = run_of(first), [target for target in (second, assume) if target is not None]
    # A result is kept only if all that it is about has a name, by which a later change can be seen.
    names = [*map(_stored_name, others)] if all(isinstance(target, str | Path) for target in others) else []

    def subjects(is_loaded: bool) -> list[Record]:
        return [subject_of(run.folder, name, is_loaded=is_loaded) for name in names] if run else []

    posed, before = None, subjects(is_loaded=False)  # a file may change while it runs
    with monitor.enforced():
        targets = loaded(first), loaded(second), None if assume is None else loaded(assume)
        kept = list(map(or_, subjects(is_loaded=True), before))
        posed = bounded(lambda: pose(*targets, vocabulary, max_length))
    if posed is None:
        return Proof("unknown", 0, [], "equality", [], reason=f"{reason_to_stop(monitor)} while the programs were read")
    question, translations = posed
    proof = decide_with_side_conditions(question, translations, monitor)
    if run and kept:
        try:
            save_proof(run, question.first, kept, proof.to_json())
        except (TprogError, OSError) as error:
            monitor.say(f"The result could not be kept in {run.folder}: {error}")
    return proof


def _stored_name(target: Target) -> str | Path:
    return str(target) if is_task(target) or is_reference(target) else Path(str(target))


def run_of(target: Target) -> runs.Run | None:
    """The run, if the target is the folder of one that was learned, or its `program.py`."""
    run = find_run(target) if isinstance(target, str | Path) and not is_task(target) else None
    return run if run and run.holds(runs.METRICS) else None
