"""`Outcome`, and the choice of the program to deliver from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tprog.budget import Budget, Stage
from tprog.data.baselines import commonest_metrics, trivial_program
from tprog.data.examples import Dataset, Examples, Splits
from tprog.data.metrics import score, score_program
from tprog.front import pareto_front
from tprog.learning.rivals import Rival
from tprog.learning.scoring import predict_in_time
from tprog.program import Program
from tprog.program.ranking import Ranking
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.simplify.generalize import generalize
from tprog.simplify.simplify import rewritten, with_names
from tprog.verification.proof.verdict import Proof

if TYPE_CHECKING:
    from tprog.gradient.model_file import TrainedModel

_TOKENS_TO_COMPARE = 200_000  # scoring them cannot be cut short
_SECONDS_TO_COMPARE = 1.0


@dataclass
class Outcome:
    """What a learner found. Each later step adds to it, so what it holds when time runs out can still be saved."""

    method: str
    program: Program
    others: tuple[Program, ...] = ()  # other trade-offs of accuracy against size
    disagreeing: Examples = ()  # training examples that contradict the rule, and are probably mislabelled
    model: "TrainedModel | None" = None
    unrefined: Program | None = None  # the model's own program, if `program` is another
    finished: bool = True  # False if a stop left work that `--resume` can do
    search_rounds: int = 0  # completed by a search that was cut short
    accuracies: dict[Program, float] = field(default_factory=dict)  # on validation, of those scored in time
    entity_scores: dict[Program, dict[str, float | None]] = field(default_factory=dict)  # likewise, of taggers
    ranking: Ranking | None = None  # of a trained `program`
    fits: bool = False  # it is known to be right on all examples that the learner saw
    runners_up: tuple[Program, ...] = ()  # others that the learner found nearly as good
    rivals: Sequence[Rival] = ()
    asked: dict[str, int] | None = None  # how many further `inputs` an oracle answered, and the `longest`
    proof: Proof | None = None  # against a source that is RASP
    is_confirmed: bool = False  # by an oracle, on longer inputs than it was learned from
    doubt: str | None = None  # why it is not exact, even if it is right on every example
    findings: dict[str, Any] = field(default_factory=dict)  # of training, for the report
    rule: str | None = None  # the search's term for `program`
    bits: float = math.inf  # the search's cost of that term and of its errors
    search_settings: dict[str, Any] | None = None
    splits: Splits | None = None  # the tokenization or layout that it is for, where several were tried
    first_names: dict[str, str] = field(default_factory=dict)  # of `program`'s variables, before they were renamed

    def change_programs(self, change: Callable[[Program], Program]) -> None:
        """Makes that change to its program, and to those of its front."""
        self.program = change(self.program)
        self.accuracies = {change(program): accuracy for program, accuracy in self.accuracies.items()}
        self.entity_scores = {change(program): scores for program, scores in self.entity_scores.items()}

    def simplify(self, monitor: Monitor, examples: Examples | None = None) -> None:
        """Given `examples`, only its outputs on those need to stay. If time runs out, this is left for `--resume`."""
        with monitor.until(Stage.SIMPLIFYING).enforced():
            if examples is not None:
                self.program = generalize(self.program, examples)
            self.program = unnamed = rewritten(self.program)
            self.program = with_names(unnamed)
            self.first_names = {new.name: old.name for new, old in zip(self.program.operations, unnamed.operations)}
            return
        monitor.say("Time ran out before the program was simplified.")
        self.finished = False


def with_best_program(outcome: Outcome, dataset: Dataset, monitor: Monitor) -> Outcome:
    """The outcome with its programs scored. None of them is then both more accurate and no larger than its pick."""
    is_weak = not (outcome.fits and outcome.finished) and _loses_to_commonest_answer(outcome.program, dataset)
    if is_weak and not outcome.finished:
        monitor.say("It has not yet learned anything better than the commonest answers, so those are saved.")
        return Outcome(
            outcome.method,
            trivial_program(dataset),
            finished=False,
            search_rounds=outcome.search_rounds,
            splits=outcome.splits,
        )
    if is_weak and outcome.model is not None:
        monitor.say("The trained model does worse than always giving the commonest answer. Train for more --steps.")
    accuracies = outcome.accuracies = {}
    with monitor.until(Stage.SIMPLIFYING).enforced():
        for program in (outcome.program, *outcome.others) if outcome.others else ():
            accuracies[program] = score_program(program, dataset.validation).token_accuracy
    size = program_size(outcome.program)
    no_larger = [program for program in accuracies if program_size(program) <= size and not outcome.fits]
    if (pick := max(no_larger, key=accuracies.__getitem__, default=outcome.program)) is not outcome.program:
        unrefined = None if outcome.model is None else outcome.unrefined or outcome.program
        return replace(
            outcome, program=pick, disagreeing=(), unrefined=unrefined, first_names={}, proof=None, rule=None
        )
    return outcome


def _loses_to_commonest_answer(program: Program, dataset: Dataset) -> bool:
    """On as many training examples as it can run in a moment."""
    if program == trivial_program(dataset):
        return False
    examples = dataset.train[:: 1 + len(dataset.train) * dataset.max_length // _TOKENS_TO_COMPARE]
    predictions, scored = predict_in_time(program, examples, Budget().within(_SECONDS_TO_COMPARE))
    return score(predictions, scored).token_accuracy < commonest_metrics(scored, program.layout)["token_accuracy"]


def front_of(outcome: Outcome, accuracy: float) -> dict[Program, dict[str, Any]]:
    """The Pareto front of size against validation accuracy, with the pick, whose accuracy is given. Smallest first."""
    accuracies = outcome.accuracies | {outcome.program: accuracy}
    programs = sorted(dict.fromkeys([outcome.program, *accuracies]), key=program_size)
    kept = {outcome.program, *pareto_front(programs, program_size, lambda program: -accuracies[program])}
    return {
        program: {
            "operations": len(program.operations),
            "size": program_size(program),
            "accuracy": accuracies[program],
            **outcome.entity_scores.get(program, {}),
            "picked": program is outcome.program,
        }
        for program in programs
        if program in kept
    }
