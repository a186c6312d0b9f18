"""`Saver`: writes a decompiled run, which is an ordinary run with the field `model` in its metrics."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from tprog.budget import Stage, Stopwatch
from tprog.data.examples import Dataset, Splits, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.metrics import score_program
from tprog.decompiler.behaviour.asking import Answers
from tprog.decompiler.behaviour.rules import RuleFinder
from tprog.decompiler.comparison import compare_behaviour, describe_mechanism, describe_rule, why_it_differs
from tprog.decompiler.mechanism.choice import Mechanism
from tprog.learning.outcome import Outcome, front_of
from tprog.learning.result import check_and_write
from tprog.learning.scoring import Scorer
from tprog.learning.summary import measure, summarise
from tprog.program import Layout
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.program_json import save_program
from tprog.store.workspace import Workspace


class Saver:
    def __init__(self, finder: RuleFinder, answers: Answers, source: str, workspace: Workspace, watch: Stopwatch):
        self.finder, self.answers, self.workspace, self.watch = finder, answers, workspace, watch
        self.scorer = Scorer(replace(_splits(answers, finder.hunt.network.layout), source=source))
        self._behaviour = cache(partial(compare_behaviour, finder, answers))

    def save(self, chosen: Mechanism, monitor: Monitor, *, finished: bool) -> None:
        program, splits = chosen.program, self.scorer.splits
        with self.workspace.rescuing(lambda folder: save_program(program, folder / runs.PROGRAM), monitor):
            model = self._behaviour(program) | describe_mechanism(chosen)
            outcome = Outcome("search", program, doubt=why_it_differs(model))
            metrics: dict[str, Any] = {"source": splits.source, "seed": self.finder.seed}
            metrics |= summarise(outcome, self.scorer, monitor.until(Stage.SCORING))
            metrics["test"] = measure(program, splits.test) | {"sequence_accuracy": model["agreement"]}
            accuracy = metrics["validation"]["token_accuracy"]
            front = front_of(replace(outcome, accuracies=self.finder.accuracies()), accuracy)
            rule, model["shorter_rule"] = self.finder.shorter_rule(program, monitor.until(Stage.SCORING)), None
            if rule and (described := describe_rule(rule, self.answers.cases))["disagreeing_inputs"]:
                accuracy = score_program(rule, splits.dataset.validation).token_accuracy
                front = {rule: front_of(Outcome("search", rule), accuracy)[rule] | {"picked": False}} | front
                front = dict(sorted(front.items(), key=lambda point: point[1]["size"]))
                model["shorter_rule"] = {"number": list(front).index(rule)} | described
            metrics |= {"why_not_exact": outcome.doubt or metrics["why_not_exact"], "finished": finished}
            metrics |= {"model": model, "front": list(front.values()), "notes": list(self.answers.notes)}
            metrics["seconds"] = round(self.watch.seconds, 2)
            with self.workspace.publishing(monitor, finished=finished) as draft:
                check_and_write(draft, outcome, metrics, splits.test, list(front), monitor.until(Stage.CHECKING))


def _splits(answers: Answers, layout: Layout) -> Splits:
    parts = (answers.train, answers.validation, answers.test)
    train, validation, test = (tuple(case.example for case in part) for part in parts)
    inputs = [case.tokens for part in parts for case in part]
    vocabulary = vocabulary_of(token for tokens in inputs for token in tokens)
    splits = Splits(Dataset(train, validation, layout, vocabulary, max(map(len, inputs))), test)
    return for_generation(splits) if layout.generates else splits
