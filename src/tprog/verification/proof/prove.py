"""`prove`: pose the question, decide it, and keep the answer with the run that it is about."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from tprog.budget import bounded
from tprog.data.user_code import is_reference
from tprog.errors import TprogError
from tprog.program import TOKENS, Program
from tprog.progress import Monitor
from tprog.rasp.programs import Vocabulary
from tprog.store import runs
from tprog.store.proofs import Record, save_proof, subject_of
from tprog.targets import Target, find_run
from tprog.verification.proof.averages import SILENCE, without_clashes
from tprog.verification.proof.posing import Posed, is_task, loaded, pose
from tprog.verification.proof.question import Question
from tprog.verification.proof.verdict import Proof, decide, reason_to_stop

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
    is_kept = all(isinstance(target, str | Path) for target in others)

    def subjects(is_loaded: bool) -> list[Record]:
        return [subject_of(run.folder, _stored_name(t), is_loaded=is_loaded) for t in others] if run and is_kept else []

    posed, before = None, subjects(is_loaded=False)  # a file may change while it runs
    with monitor.enforced():
        targets = loaded(first), loaded(second), None if assume is None else loaded(assume)
        kept = [after | earlier for after, earlier in zip(subjects(is_loaded=True), before)]
        posed = bounded(partial(pose, *targets, vocabulary, max_length))
    if posed is None:
        return Proof("unknown", 0, [], "equality", [], reason=f"{reason_to_stop(monitor)} while the programs were read")
    proof = _decided(posed, monitor, tries_all_lengths=max_length is None)
    if run is not None and kept:
        try:
            save_proof(run, posed.question.first, kept, proof.to_json())
        except (TprogError, OSError) as error:
            monitor.say(f"The result could not be kept in {run.folder}: {error}")
    return proof


def _stored_name(target: Target) -> str | Path:
    return str(target) if is_task(target) or is_reference(target) else Path(str(target))


def _decided(posed: Posed, monitor: Monitor, *, tries_all_lengths: bool) -> Proof:
    question, longest, translations = posed
    unsure = [translation for translation in translations if translation.clashes]
    proof = decide(question, longest, monitor.share(1 / (1 + len(unsure))), tries_all_lengths=tries_all_lengths)
    for done, translation in enumerate(unsure):
        if proof.input is None:
            proof = without_clashes(proof, translation, question, longest, monitor.share(1 / (len(unsure) - done)))
        else:
            translation.check([translation.program.read(proof.input)])
    if proof.result == "proved" and question.assumption is not None:
        _check_admits_some(question, proof, longest, monitor)
    return proof


def _check_admits_some(question: Question, proof: Proof, longest: int, monitor: Monitor) -> None:
    """Two programs that differ on every input are proved equal only if the assumption admits none."""
    absurd = Question(Program((), TOKENS, None), SILENCE, question.vocabulary, assumption=question.assumption)
    if decide(absurd, longest, monitor, tries_all_lengths=proof.max_length is None).result == "proved":
        raise TprogError(
            f"The assumption holds on no input {proof.lengths}, so there is nothing to prove. It must be true at "
            "every position, on tokens of the vocabulary."
        )


def run_of(target: Target) -> runs.Run | None:
    """The run, if the target is the folder of one that was learned, or its `program.py`."""
    run = find_run(target) if isinstance(target, str | Path) and not is_task(target) else None
    return run if run and run.holds(runs.METRICS) else None
