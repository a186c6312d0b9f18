"""`prove`: pose the question, decide it, and keep the answer with the run that it is about."""

import time
from dataclasses import replace
from pathlib import Path

from tprog.data.user_code import is_reference
from tprog.errors import TprogError
from tprog.progress import Monitor
from tprog.rasp.programs import Vocabulary
from tprog.store import runs
from tprog.store.proofs import save_proof
from tprog.targets import Target
from tprog.verification.proof.posing import is_task, pose
from tprog.verification.proof.verdict import Proof, decide

DEFAULT_SECONDS = 60.0


def prove(
    first: Target,
    second: Target,
    *,
    max_length: int | None = None,
    vocabulary: Vocabulary | None = None,
    assume: Target | None = None,
    time_limit: float = DEFAULT_SECONDS,
) -> Proof:
    """Prove that two programs give the same output, or find a shortest input on which they do not.

    Args:
        first: A run's folder, a `program.json`, `FILE.py:NAME`, a task's name, a `Program` or a RASP expression.
        second: Another; or a property, which is an expression that reads `rasp.output` and must be true everywhere.
        max_length: The most tokens in an input. By default the programs' limit, or else all lengths, or else 32.
        vocabulary: The tokens of the inputs. By default the programs' own, or those that they were checked on.
        assume: An expression that is true everywhere on the inputs that count.
        time_limit: Seconds after which the result is "unknown", with the length that was reached.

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
    return prove_with_progress(first, second, max_length, vocabulary, assume, time_limit, Monitor())


def prove_with_progress(
    first: Target,
    second: Target,
    max_length: int | None,
    vocabulary: Vocabulary | None,
    assume: Target | None,
    time_limit: float,
    monitor: Monitor,
) -> Proof:
    if not time_limit > 0:
        raise TprogError(f"--time-limit is {time_limit:g}. Give a number of seconds above 0.")
    monitor = replace(monitor, deadline=time.monotonic() + time_limit)
    question, longest = pose(first, second, assume, vocabulary, max_length)
    proof = decide(question, longest, monitor, tries_all_lengths=max_length is None)
    others = [target for target in (second, assume) if target is not None]
    if (run := run_of(first)) is not None and all(isinstance(target, str | Path) for target in others):
        names = [str(target) if is_task(target) or is_reference(target) else Path(str(target)) for target in others]
        try:
            save_proof(run, question.first, names, proof.to_json())
        except (TprogError, OSError) as error:
            monitor.say(f"The result could not be kept in {run.folder}: {error}")
    return proof


def run_of(target: Target) -> runs.Run | None:
    """The run, if the target is the folder of one that was learned."""
    is_run = isinstance(target, str | Path) and not is_task(target) and Path(target, runs.METRICS).is_file()
    return runs.Run(Path(str(target))) if is_run else None
