"""Writes a graph of nodes as a `Program`. Some of the search's heads take several of a program's operations."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tprog import program as p
from tprog.program import Expression, Program, Relation, Selector, call
from tprog.program.expressions import Comparison
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import BLANK, PAD
from tprog.search.core.corpus import Corpus
from tprog.search.core.nodes import POSITION, Node, Template, constant

_RELATIONS: dict[int, Comparison] = {k.EQUAL: "==", k.LESS: "<", k.GREATER: ">", k.DIFFERENT: "!="}
_SCOPES: dict[int, Comparison] = {k.BEFORE: "<", k.UP_TO: "<=", k.AFTER: ">", k.ONWARD: ">="}
_ONE, _ZERO = constant(1), constant(0)


def lower(root: Node, corpus: Corpus) -> Program:
    """The program that outputs the node. Raises `TprogError` if its types are wrong, as in a sum of symbols."""
    writer = _Writer(root, corpus)
    output = writer.variable(root)
    dataset = corpus.dataset
    limit = dataset.max_length if nodes.needs_length_limit(root) else None
    return Program(tuple(writer.operations), output, dataset.vocabulary, limit, corpus.layout, dataset.tokenizer)


def _all(*parts: Selector) -> Selector:
    needed = tuple(part for part in parts if part != p.EVERYTHING)
    return needed[0] if len(needed) == 1 else p.And(needed)


def _order(greater: int, *, or_equal: bool = False) -> Comparison:
    return (">=" if or_equal else ">") if greater else ("<=" if or_equal else "<")


def _by_position(comparison: Comparison, offset: int = 0) -> Selector:
    return Relation(p.POSITIONS, p.POSITIONS, comparison, offset)


class _Writer:
    def __init__(self, root: Node, corpus: Corpus) -> None:
        self.corpus = corpus
        self.operations: list[p.Operation] = []
        self._names = {corpus.tokens: p.TOKENS, POSITION: p.POSITIONS}
        self._uses = Counter(argument for node in nodes.parts(root) for argument in node.arguments)

    def variable(self, node: Node) -> str:
        """The name of the node's variable, after writing any operations that it still needs."""
        if node.op == nodes.AS_NUMBER:
            return self.variable(node.arguments[0])
        if node.template is not None and node not in self._names:
            self._names[node] = self._fill(node.template, node.arguments)
        if node not in self._names:
            self._names[node] = self._head(node) if node.is_head else self._map(self._formula(node))
        return self._names[node]

    def _add(self, operation: Callable[[str], p.Operation]) -> str:
        name = f"v{len(self.operations) + 1}"
        self.operations.append(operation(name))
        return name

    def _fill(self, template: Template, arguments: Sequence[Node]) -> str:
        names = {Template.argument(number): self.variable(argument) for number, argument in enumerate(arguments)}
        for operation in template.operations:
            names[operation.name] = f"v{len(self.operations) + 1}"
            self.operations.append(replace(operation.with_inputs(names), name=names[operation.name]))
        return self.operations[-1].name

    def _map(self, expression: Expression) -> str:
        return self._add(lambda name: p.Map(name, expression))

    def _copy(self, selector: Selector, value: Node) -> str:
        values = self.variable(value)
        return self._add(lambda name: p.Copy(name, selector, values))

    def _sum(self, selector: Selector, amount: Node = _ONE) -> str:
        values = None if amount == _ONE else self.variable(amount)
        return self._add(lambda name: p.Sum(name, selector, values))

    def _expression(self, node: Node) -> Expression:
        inline = node.op == nodes.CONSTANT or (node.op < k.SHIFT and self._uses[node] == 1)
        return self._formula(node) if inline else p.Variable(self.variable(node))

    def _formula(self, node: Node) -> Expression:
        value = self.corpus.codebook.value
        arguments = [self._expression(argument) for argument in node.arguments]
        if node.op == nodes.CONSTANT:
            return p.Constant(value(node.mode))
        if node.op == nodes.JOIN:
            (head, tail), between = arguments, value(node.mode)
            return call("join", call("join", head, p.Constant(between)) if between else head, tail)
        if node.table is not None:
            rows = tuple((tuple(map(value, key)), value(result)) for key, result in node.table.rows)
            return p.Lookup(tuple(arguments), rows, value(node.table.default))
        if node.op == k.LT and isinstance(arguments[0], p.Constant):
            return call(">", arguments[1], arguments[0])
        if node.op == k.NOT and isinstance(test := arguments[0], p.Call) and test.function in ("<", ">"):
            unordered = any(self._has_marks(side, 0) for side in node.arguments[0].arguments)
            return call("not", test) if unordered else call(">=" if test.function == "<" else "<=", *test.arguments)
        return nodes.formula(node.op, arguments)

    def _scope(self, mode: int) -> Selector:
        scope = mode & k.ALL
        implied = scope == k.ALL or (scope == k.UP_TO and self.corpus.layout.causal)
        return p.EVERYTHING if implied else _by_position(_SCOPES[scope])

    def _relation(self, key: Node, query: Node, mode: int) -> Selector:
        return Relation(self.variable(key), self.variable(query), _RELATIONS[mode & sum(_RELATIONS)])

    def _head(self, node: Node) -> str:
        mode, (a, b, c) = node.mode, (node.arguments * 3)[:3]
        match node.op:
            case k.SHIFT:
                return self._copy(_by_position("==", mode), a)
            case k.TOTAL:
                return self._sum(self._scope(mode), a)
            case k.COUNT:
                return self._sum(_all(self._relation(a, b, mode), self._scope(mode)))
            case k.GROUP_TOTAL:
                return self._sum(_all(self._relation(b, b, mode), self._scope(mode)), a)
            case k.FIND if mode & k.FARTHEST:
                return self._farthest(a, b, c, mode)
            case k.FIND if mode & k.EXTREME:
                return self._extreme(a, b, c, mode)
            case k.FIND:
                return self._copy(_all(self._relation(b, c, mode), self._scope(mode)), a)
            case k.NEAREST:
                return self._nearest(a, self.variable(b), 1, mode)
            case k.BEST:
                return self._best(a, b, mode)
            case k.RANK:
                return self._sum(self._ordering(b, c, mode), a)
        raise AssertionError(f"Operation {node.op} is not a head")

    def _nearest(self, value: Node, flags: str, wanted: int, mode: int) -> str:
        flagged = Relation(flags, self.variable(constant(wanted)))
        if mode & k.ALL == k.ALL:
            return self._copy(flagged, value)
        other = self._copy(_all(flagged, self._scope(mode & ~k.SELF)), value)
        if not mode & k.SELF:
            return other
        here = call("==", p.Variable(flags), p.Constant(wanted))
        return self._map(call("if", here, p.Variable(self.variable(value)), p.Variable(other)))

    def _farthest(self, value: Node, key: Node, query: Node, mode: int) -> str:
        """Copies from the matching key that has no equal key beyond it."""
        beyond = self._sum(_all(self._relation(key, key, mode), self._scope(mode & ~k.SELF)))
        scope = p.EVERYTHING if key == query == self.corpus.tokens else self._scope(mode)
        return self._copy(_all(self._relation(key, query, mode), Relation(beyond, self.variable(_ZERO)), scope), value)

    def _extreme(self, value: Node, key: Node, query: Node, mode: int) -> str:
        excluded = Relation(self.variable(key), self.variable(query), _order(mode & k.LESS, or_equal=True))
        selector, values = _all(p.Not(excluded), self._scope(mode)), self.variable(value)
        return self._add(lambda name: p.Extreme(name, selector, values, greatest=bool(mode & k.LESS)))

    def _best(self, value: Node, key: Node, mode: int) -> str:
        """Counts the keys that beat each key, and copies from the nearest position where that count is 0."""
        keys, beats = self.variable(key), _order(mode & k.GREATER)
        strict = value == key or bool(mode & k.LATER_WINS)
        if mode & k.ALL != k.ALL:
            rivals = _all(
                Relation(keys, keys, _order(mode & k.GREATER, or_equal=not strict)), self._scope(mode & ~k.SELF)
            )
        elif value == key:
            rivals = Relation(keys, keys, beats)
        else:
            tied = _all(Relation(keys, keys), _by_position(">" if mode & k.LATER_WINS else "<"))
            rivals = p.Or((Relation(keys, keys, beats), tied))
        beaten = self._sum(rivals)
        if self._has_marks(key, 1 if mode & k.BEFORE else 0):  # nothing beats a mark, yet it must not win
            comparable = call("<=", p.Variable(keys), p.Variable(keys))
            beaten = self._map(call("if", comparable, p.Variable(beaten), p.Constant(1)))
        return self._nearest(value, beaten, 0, mode)

    def _ordering(self, key: Node, tie: Node, mode: int) -> Selector:
        """Selects the positions that sort no later than the query."""
        keys, ties = self.variable(key), self.variable(tie)
        ahead, tie_ahead = _order(mode & k.GREATER), _order(mode & k.LATER_WINS)
        if key == POSITION:
            return _by_position(_order(mode & k.GREATER, or_equal=True))
        among_equals = _by_position(_order(mode & k.LATER_WINS, or_equal=True))
        if tie != POSITION:
            among_equals = p.Or((Relation(ties, ties, tie_ahead), _all(Relation(ties, ties), _by_position("<="))))
        return p.Or((Relation(keys, keys, ahead), _all(Relation(keys, keys), among_equals)))

    def _has_marks(self, node: Node, first_position: int) -> bool:
        if any(part.template for part in nodes.parts(node)):
            return True
        values = self.corpus.pool.values(node)[first_position:]
        return bool(((values <= BLANK) & (values != PAD)).any())
