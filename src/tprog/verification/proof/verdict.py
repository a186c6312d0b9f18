"""`Proof`, and `decide`, which tries each method of proof in turn."""

import contextlib
import itertools
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from tprog.budget import Budget, current_budget
from tprog.errors import counted
from tprog.program import Program
from tprog.program.interpreter import without_blanks
from tprog.program.trace import trace
from tprog.program.values import TooManyDigits
from tprog.progress import Monitor, Update
from tprog.verification.proof.all_lengths import shortest_refutation
from tprog.verification.proof.lengths import LengthByLength
from tprog.verification.proof.question import TRUE_TOKENS, GaveUp, Input, Question

_AUTOMATA_SHARE = 0.3  # of the time
_AUTOMATA = "automata"


@dataclass(frozen=True, repr=False)
class Proof:
    """What `prove` found. `to_json()` gives what `tprog prove --json` prints."""

    result: Literal["proved", "different", "unknown"]
    max_length: int | None  # every input of up to so many tokens is proved; None for all lengths
    vocabulary: list[str]
    kind: Literal["equality", "property"]
    methods: list[str]  # of "automata", "solver" and "enumeration"
    input: list[str] | None = None  # a shortest counterexample
    outputs: list[list[str | None]] | None = None  # of both programs on it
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
        return (
            f"<Proof: {'proved' if self.result == 'proved' else 'unknown, and proved only'} for inputs {self.lengths}>"
        )


def decide(question: Question, longest: int, monitor: Monitor, *, tries_all_lengths: bool) -> Proof:
    """Up to the `longest` length, or for all if it `tries_all_lengths` and can. Ends when the monitor expires."""
    vocabulary = list(map(str, question.vocabulary))
    proof = Proof("unknown", 0, vocabulary, "property" if question.is_property else "equality", [])
    limits = {program.max_length for program in (question.first, question.second)}
    if question.first.layout.generates and len(limits) > 1:  # running out of positions is no difference of rules
        proof = replace(proof, generated_length=(limit := min(filter(None, limits))))
        question = replace(
            question, first=replace(question.first, max_length=limit), second=replace(question.second, max_length=limit)
        )
    reason = None
    with monitor.enforced():
        try:
            if question.refutation([()]) is not None:
                return _refuted(proof, question, ())
            prover = LengthByLength(question)
            # Automata can take seconds to give up, so they come after the lengths that are listed at once.
            quick = next((length for length in range(longest) if not prover.is_quick(length + 1)), longest)
            for length in range(1, longest + 1 + tries_all_lengths):
                if length == quick + 1 and (found := _by_automata(question, longest, tries_all_lengths, proof)):
                    return found
                if length > longest:
                    break
                monitor.report(Update("proving", length, longest))
                if (tokens := prover.refutation(length)) is not None:
                    return _refuted(replace(proof, methods=list(prover.methods)), question, tokens)
                proof = replace(proof, max_length=length, methods=list(prover.methods))
            return replace(proof, result="proved")
        except GaveUp as error:
            reason = str(error)
        except TooManyDigits:
            reason = "an output has too many digits at the next length"
    return replace(proof, reason=reason or reason_to_stop(monitor))


def reason_to_stop(budget: Budget) -> str:
    return "it was stopped" if budget.interrupted.is_set() else "time ran out"


def _by_automata(question: Question, longest: int, tries_all_lengths: bool, proof: Proof) -> Proof | None:
    if any(program.max_length is not None for program in question.programs):
        return None
    with current_budget().share(_AUTOMATA_SHARE).enforced(), contextlib.suppress(GaveUp, TooManyDigits):
        tokens, proof = shortest_refutation(question), replace(proof, methods=[_AUTOMATA])
        if tokens is not None and (tries_all_lengths or len(tokens) <= longest):
            return _refuted(proof, question, tokens)
        return replace(proof, result="proved", max_length=None if tries_all_lengths else longest)
    return None


def _refuted(proof: Proof, question: Question, tokens: Input) -> Proof:
    """The proof with its counterexample, as the interpreter runs it."""
    if question.refutation([tokens]) is None:
        raise AssertionError(f"The interpreter does not confirm {tokens}. This is a fault in tprog; please report it.")
    (first,), (second,) = question.outputs([tokens])
    if not question.fails(first, second):
        raise GaveUp(f"a program has no room for its output on {' '.join(map(str, tokens))}")
    outputs: list[Any] = [slots if question.is_property else without_blanks(slots) for slots in (first, second)]
    if question.is_property:
        wrong = [token not in TRUE_TOKENS for token in second]
    else:
        wrong = [ours != theirs for ours, theirs in itertools.zip_longest(*map(question.compared, outputs))]
    variable = None if question.is_property or not tokens else _first_variable(question.first, question.second, tokens)
    found = {"input": list(map(str, tokens)), "outputs": outputs, "position": 1 + wrong.index(True)}
    return replace(proof, result="different", max_length=max(0, len(tokens) - 1), variable=variable, **found)  # type: ignore[arg-type]


def _first_variable(first: Program, second: Program, tokens: Input) -> str | None:
    """Two variables correspond if they have one name, and are the same kind of operation on the same variables."""
    theirs = {step.name: (type(step), set(step.inputs)) for step in second.operations}
    alike = [step.name for step in first.operations if theirs.get(step.name) == (type(step), set(step.inputs))]
    if not alike or first.layout != second.layout or len(tokens) > 2_000:
        return None
    ours, others = (trace(program, tokens).variables for program in (first, second))
    shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], zip(ours["tokens"], others["tokens"]))))
    return next((name for name in alike if ours[name][1:shared] != others[name][1:shared]), None)
