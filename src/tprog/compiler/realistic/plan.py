"""Which head or MLP is to compute each variable, and which programs are too large for that."""

from tprog.errors import TprogError
from tprog.program import POSITIONS, TOKENS, And, Head, Mean, Not, Or, Program, Selector, Sum

MAX_POSITIONS, MAX_OPERATIONS, MAX_VALUES = 40, 20, 160


def too_large(reason: str) -> TprogError:
    return TprogError(
        f"The program is too large for realistic weights: {reason}. Ask for a shorter --max-length or a smaller "
        "--vocabulary, or leave out --realistic for exact weights."
    )


def check_program(program: Program) -> None:
    if program.scans or program.layout.answer == "pooled":
        what = f"{program.scans[0].name!r} is a scan" if program.scans else "its answer is pooled"
        raise TprogError(f"Realistic weights need a head or an MLP for each step, but {what}. Leave out --realistic.")
    if (size := program.layout.size(program.max_length or 0)) > MAX_POSITIONS:
        raise too_large(f"it takes {size:,} positions, and the limit is {MAX_POSITIONS}")
    if len(program.operations) > MAX_OPERATIONS:
        raise too_large(f"it has {len(program.operations)} operations, and the limit is {MAX_OPERATIONS}")


def embedded_variables(program: Program) -> dict[str, tuple[str, ...]]:
    """Each variable that is a chain of maps from the token or the position, with that chain's variables in order."""
    chains: dict[str, tuple[str, ...]] = {TOKENS: (TOKENS,), POSITIONS: (POSITIONS,)}
    for operation in program.operations:
        source, *others = set(operation.inputs) or {POSITIONS}
        if not isinstance(operation, Head) and not others and source in chains:
            chains[operation.name] = (*chains[source], operation.name)
    return chains


def layers_of(program: Program) -> dict[str, int]:
    """Each variable's layer, from 0, or -1 in the embeddings. A layer's MLP sees its heads."""
    layers, heads = dict.fromkeys(embedded_variables(program), -1), set[str]()
    for operation in program.operations:
        if isinstance(operation, Head):
            layers[operation.name] = 1 + max((layers[name] for name in operation.inputs), default=-1)
            heads.add(operation.name)
        elif operation.name not in layers:
            layers[operation.name] = max(layers[name] + (name not in heads) for name in operation.inputs)
    return layers


def selectors_of(head: Head) -> list[Selector]:
    """One for each softmax head. Those of a count are exclusive cases, as one head cannot weigh several alike."""
    if not isinstance(head, Sum | Mean):
        return [head.selector]
    cases = _cases(head.selector)
    return [And((case, *map(Not, cases[:number]))) for number, case in enumerate(cases)]


def _cases(selector: Selector) -> list[Selector]:
    if isinstance(selector, Or) and selector.parts:
        return [case for part in selector.parts for case in _cases(part)]
    if isinstance(selector, And) and selector.parts:
        rest = _cases(And(selector.parts[1:]))
        return [And((first, other)) for first in _cases(selector.parts[0]) for other in rest]
    return [selector]
