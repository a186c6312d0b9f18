"""`examined`: what the examples leave open about a program that fits them, whichever learner found it."""

from dataclasses import replace

from tprog.budget import Stage
from tprog.data.examples import Dataset, Splits
from tprog.learning.extrapolation import doubt_on_longer_inputs
from tprog.learning.outcome import Outcome
from tprog.learning.questions import Questions
from tprog.learning.rivals import find_rivals, is_right_on, probe_inputs
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.verification.variants import variants_of

_MOST_OPERATIONS = 60  # a larger program has too many variants to try
_MOST_RIVALLING = 150  # variants, each of which is run on all probes if it fits
_MOST_SOLVED = 3  # contenders
_UNEXAMINED = "It fits every example, but time ran out before it was checked for longer inputs. Raise --time-limit."
_RIVALLED = (
    "It fits every example, but so does another program that is about as short. Add the example that is asked for."
)


def examined(outcome: Outcome, dataset: Dataset, splits: Splits, seed: int, monitor: Monitor) -> Outcome:
    """The outcome with its `rivals`, and any `doubt`. A task or a function states how long its inputs are."""
    program, has_stated_length = outcome.program, splits.has_stated_length
    examples = dataset.train if dataset.validates_on_training else (*dataset.train, *dataset.validation)
    if dataset.vocabulary is None or outcome.is_confirmed or outcome.doubt:
        return outcome
    with monitor.until(Stage.SIMPLIFYING).enforced():
        if not is_right_on(program, examples, quickly=True):
            return outcome
        if (
            splits.oracle
            and not outcome.asked
            and (doubt := Questions(splits.oracle, dataset, seed).doubt_about(outcome))
        ):
            return replace(outcome, doubt=doubt)
        if has_stated_length and program.max_length is not None:
            return outcome
        variants = list(variants_of(program)) if len(program.operations) <= _MOST_OPERATIONS else []
        probes = probe_inputs(dataset, seed, new_numbers=not has_stated_length)
        others, solved = [*outcome.contenders, *variants[:_MOST_RIVALLING]], outcome.contenders[:_MOST_SOLVED]
        rivals = find_rivals(program, others, examples, probes, solved=solved) if outcome.fits else []
        outcome = replace(outcome, rivals=tuple(rivals))
        smaller = [other for other in outcome.others if program_size(other) <= program_size(program)]
        doubt = doubt_on_longer_inputs(program, [*smaller, *variants], examples)
        return replace(outcome, doubt=_RIVALLED if rivals and dataset.validates_on_training else doubt)
    return replace(outcome, doubt=_UNEXAMINED)
