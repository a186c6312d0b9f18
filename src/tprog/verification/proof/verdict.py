"""`Proof`, and `decide`, which tries each method of proof in turn."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from operator import eq
from typing import Any, Literal

from tprog.budget import Budget, current_budget
from tprog.errors import counted
from tprog.program import TOKENS, Program
from tprog.program.interpreter import without_blanks
from tprog.program.trace import trace
from tprog.program.values import TooManyDigits
from tprog.progress import Monitor, Update
from tprog.verification.proof.bounded import BoundedChecker
from tprog.verification.proof.question import GaveUp, Input, Question
from tprog.verification.proof.unbounded import shortest_counterexample

_AUTOMATA_SHARE = 0.3  # of the time
_LONGEST_TRACED = 2_000


@dataclass(frozen=True, repr=False)
class Proof:
    """What `prove` found. `to_json()` gives what `tprog prove --json` prints."""

    result: Literal["proved", "different", "unknown"]
    max_length: int | None  # every input of up to so many tokens is proved; None for all lengths
    vocabulary: list[str]
    kind: Literal["equality", "property"]
    methods: list[str]  # of "automata", "solver" and "enumeration"
    input: list[str] | None = None  # a shortest counterexample
    outputs: list[Any] | None = None  # the tokens of both programs on it; a property's come with None for each blank
    position: int | None = None  # the first at which those differ, or the property fails, counted from 1
    variable: str | None = None  # the first that differs, of those that both programs define alike
    reason: str | None = None  # why it is unknown
    generated_length: int | None = None  # generators were followed to so many tokens, prompt included

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def lengths(self) -> str:
        return "of any length" if self.max_length is None else f"of up to {counted(self.max_length, 'token')}"

    def __repr__(self) -> str:
        if self.input is not None:
            return f"<Proof: different on {self.input}>"
        verdict = "proved" if self.result == "proved" else "unknown, and proved only"
        return f"<Proof: {verdict} for inputs {self.lengths}>"


def decide(question: Question, monitor: Monitor) -> Proof:
    """Shortest inputs first, until the monitor expires."""
    first, second, longest, reason = question.first, question.second, question.longest, None
    proof = Proof(
        "unknown", 0, list(map(str, question.vocabulary)), "property" if question.is_property else "equality", []
    )
    if first.layout.generates and first.max_length != second.max_length:  # to run out of positions is not to differ
        limit = min(filter(None, [first.max_length, second.max_length]))
        proof = replace(proof, generated_length=limit)
        question = replace(question, first=replace(first, max_length=limit), second=replace(second, max_length=limit))
    with monitor.enforced():
        try:
            if question.counterexample([()]) is not None:
                return _refuted(proof, question, ())
            checker = BoundedChecker(question)
            # Automata can take seconds to give up, so they come after the lengths that are enumerated at once.
            quick = next((length for length in range(longest) if not checker.is_quick(length + 1)), longest)
            for length in range(1, longest + 1 + question.tries_all_lengths):
                if length == quick + 1 and (found := _by_automata(question, replace(proof, methods=["automata"]))):
                    return found
                if length <= longest:
                    monitor.report(Update("proving", length, longest))
                    if tokens := checker.counterexample(length):
                        return _refuted(replace(proof, methods=[*checker.methods]), question, tokens)
                    proof = replace(proof, max_length=length, methods=[*checker.methods])
            return replace(proof, result="proved")
        except GaveUp as error:
            reason = str(error)
        except TooManyDigits:
            reason = "an output has too many digits at the next length"
    return replace(proof, reason=reason or reason_to_stop(monitor))


def reason_to_stop(budget: Budget) -> str:
    return "it was stopped" if budget.interrupted.is_set() else "time ran out"


def _by_automata(question: Question, proof: Proof) -> Proof | None:
    if not any(program.max_length for program in question.programs):
        with current_budget().share(_AUTOMATA_SHARE).enforced(), suppress(GaveUp, TooManyDigits):
            tokens, limit = shortest_counterexample(question), None if question.tries_all_lengths else question.longest
            if tokens and (limit is None or len(tokens) <= limit):
                return _refuted(proof, question, tokens)
            return replace(proof, result="proved", max_length=limit)
    return None


def _refuted(proof: Proof, question: Question, tokens: Input) -> Proof:
    """The proof with its counterexample, as the interpreter runs it."""
    if question.counterexample([tokens]) is None:
        raise AssertionError(f"The interpreter does not confirm {tokens}. This is a fault in tprog; please report it.")
    outputs, written = [slots for (slots,) in question.outputs([tokens])], list(map(str, tokens))
    if not any(wrong := question.mismatches(*outputs)):
        raise GaveUp(f"a program has no room for its output on {' '.join(written)}")
    proof = replace(
        proof, result="different", max_length=len(tokens[1:]), input=written, position=1 + wrong.index(True)
    )
    if question.is_property:
        return replace(proof, outputs=outputs)
    variable = _first_variable(question.first, question.second, tokens)
    return replace(proof, outputs=list(map(without_blanks, outputs)), variable=variable)


def _first_variable(first: Program, second: Program, tokens: Input) -> str | None:
    """Two variables correspond if they have one name, and are the same kind of operation on the same variables."""
    theirs = {step.name: (type(step), set(step.inputs)) for step in second.operations}
    alike = [step.name for step in first.operations if theirs.get(step.name) == (type(step), set(step.inputs))]
    if not (alike and first.layout == second.layout and 0 < len(tokens) <= _LONGEST_TRACED):
        return None
    ours, others = (trace(program, tokens).variables for program in (first, second))
    shared = sum(takewhile(bool, map(eq, ours[TOKENS], others[TOKENS])))  # positions, until two generators part
    return next((name for name in alike if ours[name][1:shared] != others[name][1:shared]), None)
