"""The lines of `run` as operations. An operation that is written inside another gets a name of its own."""

import ast
import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tprog.emit.parsing.formulas import (
    Definition,
    FormulaReader,
    Names,
    ParseError,
    Word,
    errors_at,
    expected,
    scalar,
    unsupported,
)
from tprog.emit.parsing.readout import ReadoutCall, readout_of
from tprog.emit.parsing.selectors import KEY, QUERY, selector_of
from tprog.emit.prelude import operations as prelude
from tprog.emit.words import FEATURE_WORDS, HEADS, JUNCTIONS, READOUT_WORDS, SELECTIONS, SIDES, VARIABLE_WORDS, inverse
from tprog.errors import TprogError
from tprog.program import (
    EVERYTHING,
    POSITIONS,
    TOKENS,
    And,
    Copy,
    Expression,
    Map,
    Not,
    Operation,
    Program,
    Relation,
    Scan,
    Selector,
    Variable,
    WordClass,
)
from tprog.program.domains import operation_domain
from tprog.program.expressions import substitute
from tprog.program.kinds import OPEN_TOKENS, operation_kinds
from tprog.program.states import PART_NAMES
from tprog.program.validation import kinds_given
from tprog.program.variables import input_domains, unused_name

# These are recognised by their spelling and not looked up, so no variable may hide them.
_READ_BY_SPELLING = ("start", "finish", "finish_last", "zip", "enumerate", "bool")
_MOST_CLASSES = 10_000
_LINE = (
    "A line sets a variable, to `[formula for a, b in zip(A, B)]` or to a call of "
    f"{', '.join(HEADS)}, scan or classify. Selections are made by {', '.join(SELECTIONS)}, select_closest and closest."
)


@dataclass(frozen=True)
class Column:
    """A variable, which has a value at every position."""

    name: str


@dataclass(frozen=True)
class Selection:
    selector: Selector
    sees_start: bool
    is_closest: bool = False


class LogicReader(FormulaReader):
    """`base` is a program without operations, which has the file's settings."""

    advice = _LINE

    def __init__(self, base: Program, sees_start: bool) -> None:
        super().__init__(input_domains(base))
        self.base, self.sees_start = base, sees_start
        self.operations: list[Operation] = []
        # Without a vocabulary the tokens may be of several types. These are the variables' types under each that fits.
        options = OPEN_TOKENS if base.vocabulary is None else [base.token_kinds]
        self._kinds = [kinds_given((), tokens) for tokens in options]
        self._target = ""  # the name for an operation that has none of its own

    def program(self, function: Definition) -> Program:
        """`function` is `run`, or a generator's `next_token`."""
        layout, lines, inputs = self.base.layout, function.body, [Column(TOKENS), Column(POSITIONS)]
        with errors_at(function.node):
            names = function.scope(inputs if layout.generates else [None])
        if not layout.generates:
            match lines:
                case [ast.Assign([ast.Tuple([ast.Name(a), ast.Name(b)])], first), *lines] if (
                    ast.unparse(first) == f"start({function.node.args.args[0].arg})"
                ):
                    names |= dict(zip((a, b), inputs))
                case _:
                    raise ParseError(
                        (*lines, function.node)[0], "`run` must begin with `tokens, positions = start(tokens)`."
                    )
        ending = "`return NAME[-1]`" if layout.generates else "`return finish(NAME)` or `return finish_last(NAME)`"
        for line in lines:
            with errors_at(line):
                match line:
                    case ast.Assign([ast.Name(name)]) if name in _READ_BY_SPELLING:
                        raise TprogError(f"A variable named `{name}` would hide that word. Use another name.")
                    case ast.Assign([ast.Name(name)], value):
                        self._target = f"{name}_part"
                        result = self.read(value, names)
                        names[name] = Column(self.variable(result, name)) if isinstance(result, Operation) else result
                    case ast.If(ast.Compare(ast.Name(row)) as test, [ast.Return(ast.List() as output)], []) if (
                        ast.unparse(test) == f"{row} == [START]" and not layout.generates
                    ):
                        layout = replace(layout, when_empty=tuple(self.read(output, names)))
                    case ast.Return(ast.Subscript(result, ast.UnaryOp(ast.USub(), ast.Constant(1)))) if (
                        layout.generates
                    ):
                        return self._finished(result, names, layout)
                    case ast.Return(ast.Call(ast.Name("finish" | "finish_last" as word), [result], [])) if (
                        not layout.generates
                    ):
                        return self._finished(
                            result, names, replace(layout, answer="each" if word == "finish" else "last")
                        )
                    case _:
                        raise unsupported(line, f"{_LINE} The last line is {ending}.")
        raise ParseError(function.node, f"It returns nothing. End it with {ending}.")

    def _finished(self, result: ast.expr, names: Names, layout: Any) -> Program:
        self._target = "output_part"
        output = self.read(result, names)
        if isinstance(output, ReadoutCall):
            output, is_pooled = readout_of(output, self.variable)
            layout = replace(layout, answer="pooled") if is_pooled else layout
        else:
            output = self.variable(output, "output")
        return replace(self.base, operations=tuple(self.operations), output=output, layout=layout)

    def variable(self, value: Any, name: str = "") -> str:
        """The name of a variable, or of a new operation, which is checked and added."""
        if isinstance(expected(value, Column | Operation, "a variable, such as tokens"), Column):
            return value.name
        operation = replace(value, name=unused_name(name or self._target, self.domains))
        suited = []
        for kinds in self._kinds:
            with contextlib.suppress(TprogError):
                suited.append(kinds | {operation.name: operation_kinds(operation, kinds)})
        if not suited:
            operation_kinds(operation, self._kinds[-1])  # raises the error again
        self._kinds = suited
        self.operations.append(operation)
        self.domains[operation.name] = operation_domain(operation, self.domains, self.base.layout.marks)
        return operation.name

    def meaning(self, node: ast.expr, names: Names) -> Any:
        match node:
            case ast.ListComp(element, [ast.comprehension(target, source, [], 0)]):
                match target, source:
                    case ast.Tuple(targets), ast.Call(ast.Name("zip"), sources, []) if len(targets) == len(sources):
                        columns = [self.read(each, names) for each in sources]
                    case ast.Tuple([_, _] as targets), ast.Call(ast.Name("enumerate"), [listed], []):
                        columns = [Column(POSITIONS), self.read(listed, names)]
                    case ast.Name(), ast.Name() | ast.ListComp() | ast.Call() if ast.unparse(source)[:4] != "zip(":
                        targets, columns = [target], [self.read(source, names)]
                    case _:
                        raise unsupported(
                            source, "Write `for a in A` or `for a, b in zip(A, B)`, with a name for each."
                        )
                values = {ast.unparse(each): Variable(self.variable(column)) for each, column in zip(targets, columns)}
                return Map("", FormulaReader(self.domains).formula(element, names.new_child(values)))
            case ast.ListComp():
                raise unsupported(node, "It keeps every position, so it has one `for` and no `if` after that. " + _LINE)
        return super().meaning(node, names)

    def word(self, word: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        """The arguments have the names that they have in the prelude."""
        if word not in VARIABLE_WORDS:
            return super().word(word, arguments, options)
        signature = inspect.signature(getattr(prelude, word))
        try:
            given = signature.bind(*arguments, **options).arguments
        except TypeError as error:
            raise TprogError(f"Write {word}({', '.join(signature.parameters)}): {error}.") from error
        if word in HEADS:
            return self._head(word, given.pop(next(iter(given))), given)
        if word in READOUT_WORDS:
            return ReadoutCall(word, given)
        if word in ("scan", "scan_parts"):
            return self._scan(word == "scan_parts", **given)
        if word == "by_member":
            return _classes(**given)
        if word == "classify":
            return _classify(**given)
        return self._selection(word, given, bool(given.pop("sees_start", self.sees_start)))

    def _head(self, word: str, selection: Any, fields: dict[str, Any]) -> Operation:
        kind, fixed = HEADS[word]
        if not isinstance(selection, Selection) or selection.is_closest != (kind is Copy):
            wanted = "select_closest(...) or closest(...)" if kind is Copy else "a selection, such as select(...)"
            raise TprogError(f"The first argument of {word} must be {wanted}.")
        fields |= {"values": self.variable(fields["values"])} if "values" in fields else {}
        return kind("", selection.selector, sees_start=selection.sees_start, **fixed, **fields)

    def _scan(self, has_parts: bool, step: Any, initial: Any, inputs: Sequence[Any] = (), backward: int = 0) -> Scan:
        state = tuple(expected(initial, tuple, "a tuple as its initial state")) if has_parts else (initial,)
        names = [*PART_NAMES[: len(state)], *map(self.variable, inputs or [None])]
        self.domains |= dict.fromkeys(PART_NAMES)
        result = self.apply(step, list(map(Variable, names)), {})
        parts = expected(result, tuple, "a step that returns a tuple") if has_parts else (result,)
        if backward and self.base.layout.causal:
            raise TprogError("This program is causal, so it cannot scan backward.")
        return Scan("", tuple(map(scalar, parts)), state, bool(backward))

    def _selection(self, word: str, given: Mapping[str, Any], sees_start: bool) -> Selection:
        if word in ("select", "select_closest"):
            return Selection(self._select(**given), sees_start, word == "select_closest")
        if word in ("closest", "none_of", *JUNCTIONS.values()):
            parts = given.get("selections") or [given.get("selection")]
            if not all(isinstance(part, Selection) and not part.is_closest for part in parts):
                raise TprogError(f"The arguments of {word} must be selections, such as select(...) or before(...).")
            if len({part.sees_start for part in parts} | ({sees_start} if word == "none_of" else set())) > 1:
                raise TprogError("Give all the selections of one head the same sees_start.")
            selectors = tuple(part.selector for part in parts)
            joined = inverse(JUNCTIONS).get(word, And)(selectors) if parts[1:] else selectors[0]
            return Selection(Not(joined) if word == "none_of" else joined, parts[0].sees_start, word == "closest")
        name = self.variable(*given.values())
        if word == "where":
            return Selection(selector_of(KEY, name, POSITIONS, self.domains, self.variable), sees_start)
        if word == "select_all" or (word == "so_far" and name == TOKENS and self.base.layout.causal):
            return Selection(EVERYTHING, sees_start)
        return Selection(Relation(POSITIONS, POSITIONS, inverse(SIDES)[word]), sees_start)

    def _select(self, keys: Any, queries: Any, predicate: Any) -> Selector:
        """Queries that are a formula of one variable, as in `[i + 1 for i in positions]`, join the predicate."""
        query: Expression = QUERY
        if isinstance(queries, Map) and len(queries.inputs) == 1:
            query, queries = substitute(queries.expression, {queries.inputs[0]: QUERY}), Column(queries.inputs[0])
        key_name, query_name = self.variable(keys), self.variable(queries)
        self.domains |= {KEY.name: self.domains[key_name], QUERY.name: self.domains[query_name]}
        test = scalar(self.inlined(predicate, [KEY, query]))
        return selector_of(test, key_name, query_name, self.domains, self.variable)


def _classify(tokens: Any, feature: Any, classes: Any, default: Any) -> WordClass:
    if tokens != Column(TOKENS) or feature not in map(Word, FEATURE_WORDS.values()):
        raise TprogError(f"It classifies `tokens`, by one of {', '.join(FEATURE_WORDS.values())}.")
    expected(classes, WordClass, "classes that are listed by `by_member`")
    expected(default, int, "a class's number as its default")
    return replace(classes, feature=inverse(FEATURE_WORDS)[feature.name], default=default)


def _classes(classes: Any) -> WordClass:
    listed = expected(classes, dict, "a dictionary from each class's number to its words")
    if not all(type(number) is int and 0 <= number < _MOST_CLASSES for number in listed):
        raise TprogError(f"Number the classes from 0, and below {_MOST_CLASSES:,}.")
    classes, seen = tuple(listed.get(number, ()) for number in range(1 + max(listed, default=-1))), dict[str, int]()
    for number, members in enumerate(classes):
        for member in expected(members, tuple, f"a comma after each word of class {number}"):
            if expected(member, str, f"quotes around each word of class {number}") in seen:
                node = members.node.elts[members.index(member)]
                raise ParseError(node, f"{member!r} is in class {seen[member]} and in class {number}. Delete one.")
            seen[member] = number
    return WordClass("", "", tuple(map(tuple, classes)), 0)
