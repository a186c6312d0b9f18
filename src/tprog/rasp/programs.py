"""`to_program`: a RASP expression as a `Program`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass, replace
from operator import contains
from types import FunctionType

from tprog.arguments import with_plain_arguments
from tprog.data.token_lists import listed_tokens
from tprog.errors import TprogError
from tprog.program import BLANK, POSITIONS, START, TOKENS, Layout, Lookup, Map, Program, Value, Variable
from tprog.program.domains import MAX_COMBINATIONS, Domain, cells_of, expression_domain
from tprog.program.expressions import call
from tprog.program.values import value_of
from tprog.program.variables import needed_operations, variable_domains
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.evaluation import lowering_for
from tprog.rasp.expression import Expression
from tprog.rasp.lowering import Cells, Lowering, refusing_deep_nesting
from tprog.rasp.nodes import BOOLEANS, OUTPUT, ExpressionTree, Lowered, Tree
from tprog.rasp.tracr import from_tracr

Vocabulary = Iterable[str | int] | str

_STATING = "to_program's vocabulary and max_length, or compile's --vocabulary and --max-length"


@with_plain_arguments
def to_program(
    output: Expression,
    *,
    vocabulary: Vocabulary | None = None,
    max_length: int | None = None,
    layout: Layout | None = None,
    tokenizer: str = "spaces",
    names: Mapping[str, object] | None = None,
) -> Program:
    """Lower a RASP expression to a `Program`.

    Args:
        output: The expression that the program returns. It may be Tracr's.
        vocabulary: The tokens that it takes, as a list or separated by spaces. The default is all that suit it.
        max_length: The most tokens in an input. The default is any number.
        layout: Where the output is read. The default is the expression's own, or one slot for each token.
        tokenizer: How an input given as one string is split: `spaces`, `characters` or `words`.
        names: Names for the variables, such as `globals()`.

    Returns:
        The program. Python functions in the expression become tables.

    Raises:
        TprogError: If a Python function needs a vocabulary or a length that is not given, or if the expression
            averages symbols.

    Example:
        >>> rasp.to_program(rasp.tokens + 1, vocabulary=range(10))("1 2 9")
        ['2', '3', '10']
    """
    if not isinstance(output := from_tracr(output), Expression):
        raise TprogError(f"{output!r} is not a RASP expression. Build one from tokens, indices and length.")
    translation = translate(output, read_vocabulary(vocabulary), max_length, layout, tokenizer, names)
    translation.check_samples()
    return translation.program


def translate(
    output: Expression,
    vocabulary: tuple[str | int, ...] | None,
    max_length: int | None = None,
    layout: Layout | None = None,
    tokenizer: str = "spaces",
    names: Mapping[str, object] | None = None,
) -> LoweredProgram:
    """As `to_program`, for a caller that looks for clashes itself."""
    base = Program((), TOKENS, vocabulary, max_length, tokenizer=tokenizer)
    named = {item: name for name, item in reversed(list((names or {}).items())) if isinstance(item, ExpressionTree)}
    return _translated(output, Lowering(base, layout or output.layout or Layout(), _possible_cells, named))


def reads_output(node: object) -> bool:
    """Whether an expression is a property of some program's output."""
    return any(isinstance(part, Variable) and part.name == OUTPUT for part in _parts(node))


def texts_in(expression: Expression) -> set[str]:
    """Every string that is written in the expression, or in the body of one of its Python functions."""
    return {part for part in _parts(expression) if isinstance(part, str)}


def _parts(node: object) -> Iterator[object]:
    waiting, seen = [node], set()
    while waiting:
        if id(node := waiting.pop()) in seen:
            continue
        seen.add(id(node))
        yield node
        if isinstance(node, Tree):
            waiting += node.node[1:]
        elif isinstance(node, tuple | list | frozenset):
            waiting += node
        elif is_dataclass(node):
            waiting += vars(node).values()
        elif isinstance(node, FunctionType):
            waiting += node.__code__.co_consts


def property_program(
    test: Expression, vocabulary: tuple[str | int, ...], longest: int | None, layout: Layout, outputs: Sequence[Value]
) -> Program:
    """A program whose operation `OUTPUT` only says which values it may hold. Its caller supplies the real ones."""
    rows = tuple(((position,), value) for position, value in enumerate([BLANK, *outputs], 1))
    stand_in = Map(OUTPUT, Lookup((Variable(POSITIONS),), rows, BLANK))
    base = Program((stand_in,), TOKENS, vocabulary, longest and max(longest, len(rows)))
    return _translated(test, Lowering(base, layout, _possible_cells, {})).program


def program_for_input(output: Expression, example: Sequence[str | int]) -> Program:
    """A program for this one input, on which it gives what a call of the expression does."""
    if output.layout is not None and output.layout.generates:
        return to_program(output)
    if not example:
        return Program((), TOKENS, None)
    translation = _translated(output, lowering_for(example, output.layout or Layout()))
    translation.check([example])
    return translation.program


@refusing_deep_nesting()
def _translated(output: Expression, lowering: Lowering) -> LoweredProgram:
    result, lowered = lowering.output(output)
    if isinstance(result, str) and lowered.shows_booleans():
        spelled = Lookup((Variable(result),), (((0,), "False"), ((1,), "True")), BLANK)
        answer = spelled if lowered.types == BOOLEANS else call("if", spelled, spelled, Variable(result))
        result = lowering.variable(Lowered(answer), "answer")
    program = lowering.program(result)
    needed = needed_operations(program.operations, program.output_variables)
    return lowering.translation(replace(program, operations=needed))


def read_vocabulary(vocabulary: Vocabulary | None) -> tuple[str | int, ...] | None:
    """The distinct tokens, as programs see them."""
    return None if vocabulary is None else tuple(map(value_of, listed_tokens(vocabulary, "--vocabulary")))


def _possible_cells(program: Program, names: Sequence[str], same_position: bool) -> Cells:
    program = replace(program, operations=needed_operations(program.operations, names))
    anywhere = variable_domains(program)
    if not (cells := cells_of(map(anywhere.get, names))):
        fault = f"too many values for one (the limit is {MAX_COMBINATIONS:,}). Ask for a shorter length"
        if program.vocabulary is None or program.max_length is None:
            fault = f"no bound on its values. State the vocabulary and the length ({_STATING})"
        raise TprogError(
            f"A Python function of {', '.join(map(repr, names))} must become a table, but has {fault}, "
            "or write it with RASP's own operators."
        )
    later = _after_start(program, anywhere)
    occurring = [set(later[name] or anywhere[name] or ()) for name in names]
    return {cell: all(map(contains, occurring, cell)) for cell in cells}


def _after_start(program: Program, anywhere: Mapping[str, Domain]) -> dict[str, Domain]:
    """Domains without what only position 0 holds, such as an index of -1."""
    domains = dict(anywhere)
    for name, at_start in ((TOKENS, START), (POSITIONS, 0)):
        domains[name] = tuple(value for value in anywhere[name] or () if value != at_start) or None
    for operation in program.operations:
        if isinstance(operation, Map):
            domains[operation.name] = expression_domain(operation.expression, domains)
    return domains
