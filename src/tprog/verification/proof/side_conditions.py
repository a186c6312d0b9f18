"""What must hold beside a proof: that its assumption admits some input, and that no input has a *clash*.

In a clash, RASP's `aggregate` selects different symbols, which have no mean, so `run` refuses the expression.
"""

from dataclasses import replace

from tprog.errors import TprogError
from tprog.program import BLANK, TOKENS, Constant, Map, Program
from tprog.progress import Monitor
from tprog.rasp import Expression
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.programs import translate
from tprog.simplify.prune import prune
from tprog.verification.proof.question import Input, Question
from tprog.verification.proof.verdict import Proof, decide

_COPY = Program((), TOKENS, None)
_NO_OUTPUT = Program((Map("nothing", Constant(BLANK)),), "nothing", None)
_SECONDS_BEFORE_COMPILING = 3


def decide_with_side_conditions(question: Question, translations: list[LoweredProgram], monitor: Monitor) -> Proof:
    """The proof reaches only as far as the `translations` are shown to have no clash. Raises if one has."""
    unsure = [translation for translation in translations if translation.clashes]
    proof = decide(question, monitor.share(1 / (1 + len(unsure))))

    def is_output_empty() -> Question:
        """Over the inputs of the proof so far."""
        longest, is_unbounded = proof.max_length or question.longest, proof.max_length is None
        return Question(_COPY, _NO_OUTPUT, question.vocabulary, longest, is_unbounded, question.assumption)

    for done, translation in enumerate(unsure):
        if proof.input is not None:
            translation.check([translation.program.read(proof.input)])
        elif proof.max_length != 0 and not translation.program.layout.generates:
            shown = _without_clashes(translation, is_output_empty(), monitor.share(1 / (len(unsure) - done)))
            proof = replace(
                proof,
                result=shown.result if proof.result == "proved" else proof.result,
                max_length=shown.max_length,
                methods=list(dict.fromkeys(proof.methods + shown.methods)),
                reason=shown.reason or proof.reason,
            )
    # A copy of the input is empty on every admitted input only if there is none.
    if proof.result == "proved" and question.assumption and decide(is_output_empty(), monitor).result == "proved":
        raise TprogError(
            f"The assumption holds on no input {proof.lengths}, so there is nothing to prove. It must be true at "
            "every position, on tokens of the vocabulary."
        )
    return proof


def compilable(expression: Expression, vocabulary: Input, max_length: int) -> Program:
    """The expression's program, unless a short search finds a clash. If there is none, no head looks for one."""
    translation = translate(expression, vocabulary, max_length)
    translation.check_samples()
    program, monitor = translation.program, Monitor()
    if not translation.clashes or program.layout.generates:
        return program
    monitor.start(None, otherwise=_SECONDS_BEFORE_COMPILING)
    if _without_clashes(translation, Question(_COPY, _NO_OUTPUT, vocabulary, max_length), monitor).result != "proved":
        return program
    operations = (Map(o.name, Constant(0)) if o.name in translation.clashes else o for o in program.operations)
    return prune(replace(program, operations=tuple(operations)))


def _without_clashes(translation: LoweredProgram, is_output_empty: Question, monitor: Monitor) -> Proof:
    """Asks that of a program which writes only on a clash."""
    finder = replace(translation.clash_finder(), max_length=None)
    shown = decide(replace(is_output_empty, first=finder), monitor)
    if shown.input is not None:
        translation.check([finder.read(shown.input)])
    return shown
