"""The `Program` that a short model's wiring is. A slot's variable is named by its number from 0, as in `slot_3`."""

from typing import Any, NamedTuple

from tprog.gradient.short.blueprint import MARKS, MASKS, RELATIONS, Kind, ShortBlueprint
from tprog.gradient.short.wiring import Step, Wiring
from tprog.program import (
    BLANK,
    EVERYTHING,
    POSITIONS,
    TOKENS,
    And,
    Constant,
    Copy,
    Expression,
    Extreme,
    Lookup,
    Map,
    Not,
    Operation,
    Or,
    Pairs,
    Program,
    Relation,
    Selector,
    Sum,
    Value,
    Variable,
    call,
)
from tprog.program.expressions import table_of
from tprog.program.selectors import NOTHING
from tprog.program.variables import needed_operations

_FROM_END = "place_from_end"


class _Held(NamedTuple):
    """A variable, and what it can hold."""

    name: str
    symbols: bool = False  # or else numbers
    marks: bool = False
    blanks: bool = False
    is_flag: bool = False  # only 0 and 1


def program_of(wiring: Wiring) -> Program:
    blueprint = wiring.blueprint
    tokens = _Held(TOKENS, not blueprint.numbers, True, BLANK in blueprint.layout.marks)
    held = [tokens, _Held(POSITIONS), _Held(_FROM_END)]
    onward = Sum(_FROM_END, Relation(POSITIONS, POSITIONS, ">="))
    operations: list[Operation] = [Map(_FROM_END, Constant(0)) if blueprint.layout.causal else onward]
    for name, numbers in zip(("token_flag", "token_class"), wiring.token_tables.tolist()):
        rows = tuple(((token,), number) for token, number in zip(blueprint.vocabulary, numbers) if number)
        operations.append(Map(name, Lookup((Variable(TOKENS),), rows, 0)))
        held.append(_Held(name, is_flag=max(numbers) <= 1))
    for number, step in enumerate(wiring.steps.values()):
        held.append(_add_slot(operations, f"slot_{number}", step, held, blueprint))
    output = held[-1].name
    if blueprint.constants:
        operations.append(Map(output := "output", _output(wiring, held)))
    return blueprint.program(needed_operations(operations, [output]), output)


def _add_slot(
    operations: list[Operation], name: str, step: Step, held: list[_Held], blueprint: ShortBlueprint
) -> _Held:
    query, key, value = held[step.query], held[step.key], held[step.value]
    relation = _relation(list(RELATIONS)[step.relation], key, query, blueprint)
    blank = Map(name, Constant(BLANK))
    if step.kind == Kind.COMPARISON:
        operations.append(Map(name, _at_one_position(relation)))
        return _Held(name, is_flag=True)
    if step.kind == Kind.DIFFERENCE:
        difference = call("max", call("-", Variable(query.name), Variable(key.name)), Constant(0))
        operations.append(blank if query.symbols or key.symbols else Map(name, difference))
        return _Held(name, False, query.marks or key.marks, query.marks or key.marks)
    conditions = [relation, *[Relation(POSITIONS, POSITIONS, list(MASKS)[step.mask])] * bool(step.mask)]  # type: ignore[arg-type]
    if step.filter:
        read, is_true = held[(step.filter - 1) // 2], step.filter % 2 == 1
        if not read.is_flag:
            operations.append(Map(f"{name}_filter", _filter(read, is_true=is_true)))
        flag = read.name if read.is_flag else operations[-1].name
        flagged = Pairs(flag, flag, ((1, 0), (1, 1)))
        conditions.append(Not(flagged) if read.is_flag and not is_true else flagged)
    selector = And(tuple(condition for condition in conditions if condition != EVERYTHING))
    if step.kind == Kind.COUNT:
        operations.append(Sum(name, selector))
        return _Held(name)
    if step.kind == Kind.NEAREST:
        operations.append(Copy(name, selector, value.name))
        return value._replace(name=name)
    is_ordered = blueprint.orders_symbols or not value.symbols
    operations.append(Extreme(name, selector, value.name, step.kind == Kind.GREATEST) if is_ordered else blank)
    return _Held(name, value.symbols and is_ordered, True, True)


def _relation(name: str, key: _Held, query: _Held, blueprint: ShortBlueprint) -> Selector:
    def compared(comparison: Any, offset: int = 0) -> Selector:
        if key.symbols != query.symbols and comparison in ("==", "!=") and not offset:  # though a symbol may be 7
            same = Pairs(key.name, query.name, tuple(zip(MARKS, MARKS))) if key.marks and query.marks else NOTHING
            return same if comparison == "==" else Not(same)
        is_ordered = key.symbols == query.symbols and (blueprint.orders_symbols or not key.symbols)
        is_defined = not (key.symbols or query.symbols) if offset else is_ordered or comparison in ("==", "!=")
        return Relation(key.name, query.name, comparison, offset) if is_defined else NOTHING

    if name.endswith("tied"):
        return Or((compared(name[0]), And((compared("=="), Relation(POSITIONS, POSITIONS, "<=")))))
    if name.startswith("one"):  # a mark plus one is `BLANK`, which a blank key would equal
        shifted, side = (compared("==", -1), "<") if name == "one less" else (compared("==", 1), ">")
        return And((shifted, compared(side))) if key.blanks and query.marks else shifted
    return EVERYTHING if name == "always" else compared(name)


def _at_one_position(selector: Selector) -> Expression:
    """Whether a position matches itself."""
    if isinstance(selector, Relation):
        query: Expression = Variable(selector.queries)
        query = call("+", query, Constant(selector.offset)) if selector.offset else query
        return call(selector.comparison, Variable(selector.keys), query)
    if isinstance(selector, Pairs):
        return Lookup(
            (Variable(selector.keys), Variable(selector.queries)), tuple((pair, 1) for pair in selector.pairs), 0
        )
    if isinstance(selector, Not):
        return call("not", _at_one_position(selector.part))
    if not selector.parts:
        return Constant(int(selector == EVERYTHING))
    return call("and" if isinstance(selector, And) else "or", *map(_at_one_position, selector.parts))


def _filter(variable: _Held, *, is_true: bool) -> Expression:
    read: Expression = Variable(variable.name)
    if variable.symbols:
        read = _unless_mark(read, 1, 0)
        return read if is_true else call("not", read)
    return call("not", read) if variable.marks and not is_true else call(">" if is_true else "==", read, Constant(0))


def _unless_mark(read: Expression, usually: Value, otherwise: Value) -> Expression:
    return Lookup((read,), tuple(((mark,), otherwise) for mark in MARKS), usually)


def _output(wiring: Wiring, held: list[_Held]) -> Expression:
    keys, buckets = [], []
    for number, rows in zip(wiring.output_keys, wiring.output_cells.shape):
        variable, top = held[number], rows - 2
        read = Variable(variable.name)
        keys.append(_unless_mark(read, top, BLANK) if variable.symbols else call("min", read, Constant(top)))
        numbers = {value: value + 1 for value in range(top * variable.symbols, top + 1)}
        buckets.append(numbers | dict.fromkeys(MARKS * variable.marks, 0))
    cells = {(a, b): int(wiring.output_cells[i, j]) for a, i in buckets[0].items() for b, j in buckets[1].items()}
    constants = {cell: wiring.blueprint.constants[option - 1] for cell, option in cells.items() if option}
    if len(constants) in (0, len(cells)):
        return table_of(keys, constants) if constants else Variable(held[-1].name)
    is_constant = table_of(keys, {cell: int(option > 0) for cell, option in cells.items()})
    return call("if", is_constant, table_of(keys, constants), Variable(held[-1].name))
