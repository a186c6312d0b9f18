"""`with_ranking`: which operations of a trained program matter, where they came from, and its pruned programs."""

import re
from collections import defaultdict
from dataclasses import replace

from tprog.budget import Budget, Stage
from tprog.data.examples import Dataset, Examples
from tprog.data.metrics import overall_metrics, predict_examples, rows_of
from tprog.learning.outcome import Outcome
from tprog.program import Program, Value
from tprog.program.interpreter import batches_by_length, execute
from tprog.program.ranking import Ranked, Ranking

_FEWEST_RANKED = 2
_SHARE_OF_TIME = 0.5  # of what a time limit leaves for simplifying

_MOST_EXAMPLES = 300


def with_ranking(outcome: Outcome, dataset: Dataset, seed: int, budget: Budget) -> Outcome:
    """The outcome with as much of that as the time allows. Its `program` stays. Refinement has pruned already."""
    program = outcome.program
    if not (outcome.unrefined or len(program.operations) >= _FEWEST_RANKED):
        return outcome
    from tprog.pruning.elimination import eliminate  # Numba is slow to load
    from tprog.pruning.results import rank_operations, smaller_programs

    accuracies, entities = dict(outcome.accuracies), {}
    with budget.until(Stage.SIMPLIFYING).share(_SHARE_OF_TIME).enforced():
        removals = list(eliminate(program, dataset, seed))
        ranking = rank_operations(program, removals, dataset.validation)
        outcome = replace(outcome, ranking=_with_sources(ranking, outcome, dataset))
        for each in () if outcome.others else (program, *smaller_programs(removals)):
            metrics = overall_metrics(predict_examples(each, dataset.validation), dataset.validation, each.layout)
            accuracies[each] = metrics["token_accuracy"]
            if found := metrics.get("entities"):
                entities[each] = {"entity_f1": found["f1"], "strict_f1": found.get("strict", {}).get("f1")}
    return replace(outcome, accuracies=accuracies, entity_scores=entities)


def _with_sources(ranking: Ranking, outcome: Outcome, dataset: Dataset) -> Ranking:
    """With the head or MLP of the trained model that each variable came from, and what refinement did to it."""
    names, trained = outcome.first_names, outcome.unrefined
    origins = origins_of(outcome.program, trained, names, dataset.validation) if trained and names else {}

    def sourced(ranked: Ranked) -> Ranked:
        module = re.fullmatch(r"(num_)?(attn|mlp)_\d+_\d+|slot_\d+", names.get(ranked.name, ranked.name))
        return replace(ranked, module=module[0] if module else None, origin=origins.get(ranked.name))

    return replace(ranking, operations=tuple(map(sourced, ranking.operations)))


def origins_of(program: Program, trained: Program, first_names: dict[str, str], examples: Examples) -> dict[str, str]:
    """For each variable: `added`, `edited`, or `trained` if on the examples it has its trained values, by any names."""
    after, before = (_values(each, examples[:_MOST_EXAMPLES]) for each in (program, trained))

    def origin(name: str) -> str:
        if first_names[name] not in before:
            return "added"
        new, old = after[name], before[first_names[name]]
        return "trained" if len(set(zip(new, old))) == len(set(new)) == len(set(old)) else "edited"

    return {operation.name: origin(operation.name) for operation in program.operations}


def _values(program: Program, examples: Examples) -> dict[str, list[Value]]:
    """Each variable at each output slot."""
    values = defaultdict[str, list[Value]](list)
    for _, batch in batches_by_length(program.layout, rows_of(program, examples)):
        for name, column in execute(program.operations, batch).items():
            values[name].extend(column.values[code] for code in column.codes[batch.slot_mask].tolist())
    return values
