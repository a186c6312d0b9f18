"""`examined`: what the examples leave open about a program that fits them, whichever learner found it."""

from dataclasses import replace

from tprog.budget import Stage
from tprog.data.examples import Dataset, Splits
from tprog.learning.extrapolation import doubt_on_longer_inputs, doubt_on_rare_patterns
from tprog.learning.outcome import Outcome
from tprog.learning.probes import has_parts, near_misses, probe_inputs
from tprog.learning.questions import Questions
from tprog.learning.rivals import find_rivals, is_right_on, rival_on_near_misses
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.verification.variants import variants_of

_MOST_OPERATIONS = 60  # a larger program has too many variants to try
_MOST_RIVALLING = 150  # variants, each of which is run on all probes if it fits
_MOST_SOLVED = 3  # contenders of a few examples
_FEW_NEAR_MISSES = 5  # examples; where so few settle a part of a label's rule, others of their kind may change it
_EXAMPLES_FOR_A_NEAR_MISS = 200
_UNEXAMINED = "It fits every example, but time ran out before it was checked for longer inputs. Raise --time-limit."
_RIVALLED = (
    "It fits every example, but so does another program that is about as short. Add the example that is asked for."
)


def examined(outcome: Outcome, dataset: Dataset, splits: Splits, seed: int, monitor: Monitor) -> Outcome:
    """The outcome with its `rivals`, and any `doubt`. A task or a function states how long its inputs are.

    Held-out examples answer a rival, unless it differs on a near miss: random examples seldom hold any.
    """
    program, oracle, is_few = outcome.program, splits.oracle, dataset.validates_on_training
    examples = dataset.train if is_few else (*dataset.train, *dataset.validation)
    if dataset.vocabulary is None or outcome.is_confirmed or outcome.doubt:
        return outcome
    with monitor.until(Stage.SIMPLIFYING).enforced():
        if not is_right_on(program, examples, quickly=True):
            return outcome
        if oracle and not outcome.asked and (doubt := Questions(oracle, dataset, seed).doubt_about(outcome)):
            return replace(outcome, doubt=doubt)
        if splits.has_stated_length and program.max_length is not None:
            return outcome
        variants = list(variants_of(program)) if len(program.operations) <= _MOST_OPERATIONS else []
        others = [*outcome.contenders, *variants[:_MOST_RIVALLING]] * outcome.fits
        edits = [] if is_few or oracle else near_misses(dataset, seed)
        if edits and (near := rival_on_near_misses(program, others, examples, edits)):
            return replace(outcome, rivals=(near,), doubt=_RIVALLED)
        probes = probe_inputs(dataset, seed, new_numbers=not splits.has_stated_length)
        can_ask = oracle.is_well_formed if oracle else probes.__contains__ if has_parts(dataset) else bool
        rivals = find_rivals(program, others, examples, probes, can_ask, outcome.contenders[: _MOST_SOLVED * is_few])
        if rivals and is_few:
            return replace(outcome, rivals=tuple(rivals), doubt=_RIVALLED)
        smaller = [other for other in outcome.others if program_size(other) <= program_size(program)]
        few = min(_FEW_NEAR_MISSES, 1 + len(examples) // _EXAMPLES_FOR_A_NEAR_MISS) if edits else 1
        doubt = doubt_on_longer_inputs(program, [*smaller, *variants], examples, few)
        return replace(outcome, rivals=tuple(rivals), doubt=doubt or doubt_on_rare_patterns(program, edits))
    return replace(outcome, doubt=_UNEXAMINED)
