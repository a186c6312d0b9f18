"""`convert`: make an ordinary run of one that the authors' code trained."""

import tempfile
from dataclasses import replace
from pathlib import Path

from tprog.budget import Budget, Stopwatch
from tprog.conversion.checkpoint import ARGUMENTS, WEIGHTS, read_flags, read_weights
from tprog.conversion.examples import THEIR_TASKS, their_splits
from tprog.conversion.model import their_program
from tprog.errors import TprogError
from tprog.learning.outcome import Outcome, front_of
from tprog.learning.ranking import with_ranking
from tprog.learning.result import Result, check_and_write, with_missing_files
from tprog.learning.scoring import Scorer
from tprog.learning.summary import summarise
from tprog.progress import Monitor
from tprog.simplify.prune import prune
from tprog.store.runs import PathLike
from tprog.store.workspace import open_workspace
from tprog.training.switches import default_switches

_MOST_TRAINING, _MOST_VALIDATION = 1000, 300  # examples; pruning and scoring on all would take far longer
_SECONDS_TO_CHECK = 1.0  # that the forms of a large program agree; `verify` goes further


def convert(
    folder: PathLike, out: PathLike | None = None, *, overwrite: bool = False, monitor: Monitor | None = None
) -> Result:
    """Make an ordinary run of one that the authors' code trained on a symbolic task. No code in the folder is executed.

    Args:
        folder: The `--output_dir` of their `src/run.py --save`, which holds `args.json` and `model.pt`.
        out: The folder for the run. Without it, nothing is kept on disk.
        overwrite: Replace the run in `out`.
        monitor: Receives notes.

    Returns:
        The program of their discretised model, scored on their own test split.

    Raises:
        TprogError: If the folder is damaged or not theirs, a program cannot follow one of its options, or `out`
            already holds a run.

    Example:
        >>> tprog.convert("output/sort/s0", "runs/sort").metrics["test"]["token_accuracy"]  # doctest: +SKIP
        0.9997502185587611
    """
    watch, folder, monitor = Stopwatch(), Path(folder), monitor or Monitor()
    if out is None:
        with tempfile.TemporaryDirectory() as temporary:
            return replace(convert(folder, temporary, monitor=monitor), folder=None)
    flags, weights = read_flags(folder, THEIR_TASKS), read_weights(folder)
    with open_workspace(out, folder, overwrite=overwrite) as workspace:
        try:
            splits = their_splits(flags)
            with default_switches():
                program = prune(their_program(flags, weights, splits.dataset))
        except TprogError:
            raise
        except (ValueError, LookupError, RuntimeError, OverflowError) as error:
            raise TprogError(
                f"In {folder}, {WEIGHTS} is not the model that the authors' code trains with the flags in {ARGUMENTS} "
                f"({' '.join(str(error).split())[:200]}). Check that both are from one run of their own code."
            ) from error
        train, validation = splits.dataset.train[:_MOST_TRAINING], splits.dataset.validation[:_MOST_VALIDATION]
        splits = replace(splits, dataset=replace(splits.dataset, train=train, validation=validation))
        note = "Converted from the authors' code, and scored on that run's test split and on samples of its other two."
        monitor.say(note)
        outcome = with_ranking(Outcome("gradient", program), splits.dataset, 0, monitor)
        metrics = summarise(outcome, Scorer(splits), monitor)
        if reason := metrics["why_not_exact"]:  # without its advice, which is for a learner
            metrics["why_not_exact"] = reason.partition(". ")[0].removesuffix(".") + "."
        front = front_of(outcome, metrics["validation"]["token_accuracy"])
        metrics |= {"source": splits.source, "seed": flags.seed, "seconds": watch.seconds, "converted": True}
        metrics |= {"notes": [note], "front": list(front.values())}
        (checking := Budget()).start(_SECONDS_TO_CHECK)
        with workspace.publishing(monitor) as draft:
            check_and_write(draft, outcome, metrics, splits.test, list(front), checking)
        return with_missing_files(workspace.folder, monitor)
