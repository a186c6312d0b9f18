"""`Saver`: writes a decompiled run, which is an ordinary run with the field `model` in its metrics."""

import contextlib
from dataclasses import replace
from itertools import chain
from typing import Any

from tprog.budget import Stage, Stopwatch
from tprog.data.examples import Dataset, Splits, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.metrics import score_program
from tprog.decompiler.comparison import describe_mechanism, describe_rule, why_it_differs
from tprog.decompiler.mechanism.verdicts import Mechanism
from tprog.decompiler.study import Study
from tprog.errors import TprogError
from tprog.learning.outcome import Outcome, front_of
from tprog.learning.result import check_and_write
from tprog.learning.scoring import Scorer
from tprog.learning.summary import measure, summarise
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.program_json import save_program
from tprog.store.workspace import Workspace


class Saver:
    def __init__(self, study: Study, source: str, seed: int, workspace: Workspace, watch: Stopwatch) -> None:
        self.study, self.seed, self.workspace, self.watch = study, seed, workspace, watch
        parts = study.answers.train, study.answers.validation, study.answers.test
        train, validation, test = (tuple(case.example for case in part) for part in parts)
        inputs = [case.tokens for case in study.answers.cases]
        dataset = Dataset(train, validation, study.layout, vocabulary_of(chain(*inputs)), max(map(len, inputs)))
        splits = Splits(dataset, test, source=source)
        self.scorer = Scorer(for_generation(splits) if study.layout.generates else splits)

    def save(self, chosen: Mechanism, monitor: Monitor, *, finished: bool) -> None:
        study, program, splits, scoring = self.study, chosen.program, self.scorer.splits, monitor.until(Stage.SCORING)
        with self.workspace.rescuing(lambda folder: save_program(program, folder / runs.PROGRAM), monitor):
            model = study.describe(program) | describe_mechanism(chosen) | {"shorter_rule": None}
            outcome = Outcome("search", program, doubt=why_it_differs(model))
            metrics: dict[str, Any] = {"source": splits.source, "seed": self.seed}
            metrics |= summarise(outcome, self.scorer, scoring)
            agreeing = ["sequence_accuracy", *["token_accuracy"] * study.layout.gives_label]
            metrics["test"] = measure(program, splits.test) | dict.fromkeys(agreeing, model["agreement"])
            rule, accuracies = study.shorter_rule(program, scoring), {}
            for other in filter(None, (*study.programs, rule)):
                with contextlib.suppress(TprogError):  # it may refuse some input
                    accuracies[other] = score_program(other, splits.dataset.validation).token_accuracy
            front = front_of(replace(outcome, accuracies=accuracies), metrics["validation"]["token_accuracy"])
            if rule and (described := describe_rule(rule, study.answers.cases))["disagreeing_inputs"]:
                front = {rule: front_of(Outcome("search", rule), accuracies[rule])[rule] | {"picked": False}} | front
                front = dict(sorted(front.items(), key=lambda point: point[1]["size"]))
                model["shorter_rule"] = {"number": list(front).index(rule)} | described
            metrics |= {"why_not_exact": outcome.doubt or metrics["why_not_exact"], "finished": finished}
            metrics |= {"model": model, "front": list(front.values()), "notes": list(study.answers.notes)}
            metrics["seconds"] = round(self.watch.seconds, 2)
            with self.workspace.publishing(monitor, finished=finished) as draft:
                if study.tokenizer:
                    write_atomically(draft.folder / runs.TOKENIZER, study.tokenizer)
                check_and_write(draft, outcome, metrics, splits.test, list(front), monitor.until(Stage.CHECKING))
