"""Deciding whether an `aggregate` ever selects different symbols, on which input `run` refuses the expression."""

from dataclasses import replace

from tprog.program import BLANK, Constant, Map, Program
from tprog.progress import Monitor
from tprog.rasp import Expression
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.programs import translate
from tprog.simplify.prune import prune
from tprog.verification.proof.question import Input, Question
from tprog.verification.proof.verdict import Proof, decide

SILENCE = Program((Map("nothing", Constant(BLANK)),), "nothing", None)

_SECONDS_BEFORE_COMPILING = 3


def compilable(expression: Expression, vocabulary: Input, max_length: int) -> Program:
    """The expression's program, unless a short search finds a clash. If there is none, no head looks for one."""
    translation = translate(expression, vocabulary, max_length)
    translation.check_samples()
    (monitor := Monitor()).start(None, otherwise=_SECONDS_BEFORE_COMPILING)
    everywhere = Proof("proved", max_length, [], "equality", [])
    shown = without_clashes(everywhere, translation, Question(SILENCE, SILENCE, vocabulary), max_length, monitor)
    program = translation.program
    if shown.result != "proved" or not translation.clashes or program.layout.generates:
        return program
    operations = (Map(o.name, Constant(0)) if o.name in translation.clashes else o for o in program.operations)
    return prune(replace(program, operations=tuple(operations)))


def without_clashes(
    proof: Proof, translation: LoweredProgram, question: Question, longest: int, monitor: Monitor
) -> Proof:
    """The proof, as far as the question's inputs are shown to have no clash. Raises if one has."""
    if not translation.clashes or translation.program.layout.generates or proof.max_length == 0:
        return proof
    finder = replace(translation.clash_finder(), max_length=None)
    absence = Question(finder, SILENCE, question.vocabulary, assumption=question.assumption)
    shown = decide(absence, proof.max_length or longest, monitor, tries_all_lengths=proof.max_length is None)
    if shown.input is not None:
        translation.check([finder.read(shown.input)])
    result = shown.result if proof.result == "proved" else proof.result
    methods = list(dict.fromkeys([*proof.methods, *shown.methods]))
    return replace(
        proof, result=result, max_length=shown.max_length, methods=methods, reason=shown.reason or proof.reason
    )
