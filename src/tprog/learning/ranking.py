"""`with_ranking`: which operations of a trained program matter, where they came from, and its pruned programs."""

import re
from dataclasses import replace

from tprog.budget import Budget, Stage
from tprog.data.examples import Dataset
from tprog.data.metrics import overall_metrics, predict_examples
from tprog.learning.origins import origins_of
from tprog.learning.outcome import Outcome
from tprog.program.ranking import Ranked, Ranking

_FEWEST_RANKED = 2
_SHARE_OF_TIME = 0.5  # of what a time limit leaves for simplifying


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
