"""Python's syntax as expressions of one position. A function of the file is inlined where it is called.

This is an abstract interpreter. Reading a piece of syntax gives a plain constant, an `Expression`, a tuple or a
dictionary of those, a `Word` or a `Definition`. `logic.py` adds variables, selections and scores.
"""

import ast
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from tprog.emit.expressions import is_boolean, needs_word
from tprog.emit.parsing.tables import is_table, tabulated
from tprog.emit.words import DIVISIONS, OPERATORS, RELATIONS, VARIABLE_WORDS, inverse
from tprog.errors import TprogError, counted, suggest
from tprog.program import BLANK, Call, Constant, Expression, Lookup, Mark, Variable, call
from tprog.program.domains import Domain, expression_domain
from tprog.program.expressions import ARITY, FUNCTIONS

Names = ChainMap[str, Any]

PLAIN = str | int | Fraction | Mark | None
UNSET = object()  # what a function's own name stands for, until the line that sets it
FUNCTION_WORDS: dict[str, Any] = {
    **{name: name for name in FUNCTIONS if name.isidentifier() and name not in ("and", "or", "not", "if")},
    **inverse(DIVISIONS),
    **inverse(RELATIONS),
}
_SYMBOLS: dict[type, Any] = {kind: symbol for symbol, (kind, _) in OPERATORS.items()}
_FORMULA = (
    "A formula may have whole numbers, strings, START, END, BLANK, + - * // %, comparisons, `in`, and, or, not, "
    "`a if test else b`, `{...}.get(key, default)`, the file's own functions, and "
    + ", ".join(word for word in FUNCTION_WORDS if word not in RELATIONS.values())
    + "."
)
_FUNCTION = "A function's lines are `name = formula`, `if formula:` and `return formula`, and each branch must return."


class ParseError(TprogError):
    """What is wrong with one line."""

    def __init__(self, node: ast.AST, reason: str) -> None:
        super().__init__(reason)
        self.line: int = getattr(node, "lineno", 1)


def unsupported(node: ast.AST, advice: str) -> ParseError:
    """The error for Python that is no part of the language."""
    code = ast.unparse(node).partition("\n")[0]
    return ParseError(node, f"`{code[:60]}{'…' * (len(code) > 60)}` cannot stand here. {advice}")


@contextmanager
def errors_at(node: ast.AST) -> Iterator[None]:
    """Gives this line to any error that has none yet."""
    try:
        yield
    except ParseError:
        raise
    except TprogError as error:
        raise ParseError(node, str(error)) from error
    except RecursionError as error:
        raise ParseError(node, "It calls itself, or is nested too deeply. Split it, or use scan.") from error
    except (TypeError, AttributeError, ZeroDivisionError) as error:
        raise unsupported(node, "A value in it does not suit what is done with it.") from error


class Items(tuple[Any, ...]):
    """The items of a tuple, list or set, with its `node`, so that a later error about them can give the line."""

    node: Any


@dataclass(frozen=True)
class Word:
    """A function of the prelude, or of Python."""

    name: str


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or a lambda of the file, with the names that it sees."""

    node: ast.FunctionDef | ast.Lambda
    names: Names

    @property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node)]
        return self.node.body[ast.get_docstring(self.node) is not None :]

    def scope(self, arguments: Sequence[Any]) -> Names:
        """Its names in a call. As in Python, one that it sets anywhere is its own from the first line."""
        parameters = [parameter.arg for parameter in self.node.args.args]
        given = self.node.args
        if given.defaults or len(set(parameters)) != sum(isinstance(part, ast.arg) for part in ast.walk(given)):
            raise ParseError(self.node, "A function's parameters must be distinct plain names, without defaults.")
        if len(parameters) != len(arguments):
            raise TprogError(
                f"The function on line {self.node.lineno} has {counted(len(parameters), 'parameter')}, "
                f"and is given {len(arguments)} here."
            )
        targets = (target for line in self.body if isinstance(line, ast.Assign) for target in line.targets)
        own = dict.fromkeys((target.id for target in targets if isinstance(target, ast.Name)), UNSET)
        return self.names.new_child(own | dict(zip(parameters, arguments)))


def expected(value: Any, kind: Any, what: str) -> Any:
    if not isinstance(value, kind):
        raise TprogError(f"This needs {what}.")
    return value


def scalar(value: Any) -> Expression:
    """What was read, as the formula of one value."""
    if isinstance(value, PLAIN):
        return Constant(value)  # type: ignore[arg-type]  # a None that stays in the program is refused with it
    return expected(value, Expression, "one value. To get a variable's value at each position, use `for x in NAME`")


def lookup(keys: Any, table: Mapping[Any, Any], default: Any) -> Expression:
    """`table.get(keys, default)`"""
    if not isinstance(keys, tuple):
        keys, table = (keys,), {(cell,): result for cell, result in table.items()}
    listed = tuple(map(scalar, keys))
    rows = tuple((tuple(expected(cell, tuple, "a tuple of values in each row")), table[cell]) for cell in table)
    for cell, result in rows:
        for value in (*cell, result):
            expected(value, PLAIN, "constants alone in its table or set")
    if isinstance(default, PLAIN):
        return Lookup(listed, rows, default)  # type: ignore[arg-type]
    return call("if", lookup(keys, dict.fromkeys(table, 1), 0), Lookup(listed, rows, BLANK), scalar(default))


class FormulaReader:
    advice = _FORMULA  # what may be written, for an error's message

    def __init__(self, domains: dict[str, Domain]) -> None:
        self.domains = domains

    def read(self, node: ast.expr, names: Names) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, PLAIN):
            return int(node.value) if isinstance(node.value, bool) else node.value
        with errors_at(node):
            return self.meaning(node, names)

    def formula(self, node: ast.expr, names: Names) -> Expression:
        with errors_at(node):
            return scalar(self.read(node, names))

    def test(self, node: ast.expr, names: Names) -> Expression:
        """A formula that need only be true or false."""
        if isinstance(node, ast.BoolOp):
            return reduce(partial(call, _SYMBOLS[type(node.op)]), (self.test(part, names) for part in node.values))
        return self.formula(node, names)

    def meaning(self, node: ast.expr, names: Names) -> Any:
        read, formula = partial(self.read, names=names), partial(self.formula, names=names)
        match node:
            case ast.Name(name):
                if name not in names:
                    raise TprogError(f"`{name}` is not defined.{suggest(name, names)} {self.advice}")
                if names[name] is UNSET:
                    raise TprogError(
                        f"`{name}` is used before this function sets it. Move a line, or use another name."
                    )
                return names[name]
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                listed = Items(map(read, items))
                listed.node = node
                return listed
            case ast.Dict(keys, results) if all(keys):
                table: dict[Any, Any] = {}
                for key, result in zip(filter(None, keys), results):
                    if (cell := read(key)) in table:
                        raise ParseError(key, f"This table lists {ast.unparse(key)} twice. Delete one of them.")
                    table[cell] = read(result)
                return table
            case ast.Lambda():
                return Definition(node, names)
            case ast.UnaryOp(ast.USub(), operand):
                if isinstance(number := read(operand), int | Fraction):
                    return -number
                raise unsupported(node, f"Write 0 - {ast.unparse(operand)}, which also holds at a mark.")
            case ast.UnaryOp(ast.Not(), operand):
                return call("not", self.test(operand, names))
            case ast.BinOp(left, operator, right) if symbol := _SYMBOLS.get(type(operator)):
                first, second = formula(left), formula(right)
                if needs_word(symbol, second):
                    raise unsupported(
                        node, f"Write {DIVISIONS[symbol]}(a, b), which is exact and allows a divisor of 0."
                    )
                return call(symbol, first, second)
            case ast.BoolOp(operator, parts):
                if is_boolean(test := self.test(node, names)):
                    return test
                is_and = isinstance(operator, ast.And)  # as in Python, the result is one of the operands
                return reduce(lambda a, b: call("if", a, *((b, a) if is_and else (a, b))), map(formula, parts))
            case ast.Compare(left, operators, others):
                sides = list(map(read, [left, *others]))
                return reduce(partial(call, "and"), map(_comparison, sides, operators, sides[1:]))
            case ast.IfExp(condition, then, otherwise):
                return call("if", self.test(condition, names), formula(then), formula(otherwise))
            case ast.Call(ast.Attribute(source, "get"), [key, default], []) if isinstance(rows := read(source), dict):
                return lookup(read(key), rows, read(default))
            case ast.Subscript(source, key) if isinstance(rows := read(source), dict):
                return lookup(read(key), rows, BLANK)
            case ast.Call(ast.Name("bool"), [argument], []):
                test = self.test(argument, names)
                return test if isinstance(argument, ast.BoolOp) else call("not", call("not", test))
            case ast.Call(ast.Name(word)) if word in VARIABLE_WORDS and type(self) is FormulaReader:
                raise unsupported(node, "It works on whole variables, so give it a line of its own in `run`.")
            case ast.Call(ast.Name() as function, arguments, keywords):
                options = {str(keyword.arg): read(keyword.value) for keyword in keywords}
                return self.apply(read(function), list(map(read, arguments)), options)
        raise unsupported(node, self.advice)

    def apply(self, function: Any, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        """A call. A function whose branches all end in constants becomes a table, if one can hold it."""
        if isinstance(function, Word):
            return self.word(function.name, arguments, options)
        if options:
            raise TprogError("Pass the arguments of the file's own functions without their names.")
        # The body is first read with a new variable for each argument, to see whether it is a table of those.
        keys = {f"<{len(self.domains) + number}>": key for number, key in enumerate(map(scalar, arguments))}
        self.domains |= {name: expression_domain(key, self.domains) for name, key in keys.items()}
        body = self.inlined(function, list(map(Variable, keys)))
        if keys and isinstance(function.node, ast.FunctionDef):
            body = scalar(body) if isinstance(body, PLAIN) else body
            if is_table(body) and (table := tabulated(body, {name: self.domains[name] for name in keys})):
                return replace(table, keys=tuple(keys.values()))
        return self.inlined(function, arguments) if keys else body

    def inlined(self, function: Any, arguments: Sequence[Any]) -> Any:
        if isinstance(expected(function, Word | Definition, "a function"), Word):
            return self.word(function.name, arguments, {})
        return FormulaReader(self.domains)._block(function.body, function.scope(arguments), function.node, UNSET)

    def word(self, word: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        """A call of a word. Formulas always compare by value, so `by_value(x)` is read as `x`."""
        match word, arguments:
            case "Fraction", [int(numerator), int(denominator)] if not options:
                return FUNCTIONS["+"](Fraction(numerator, denominator), 0)
            case "by_value", [value] if not options:
                return value
            case "min" | "max", [_, _, *_] if options in ({}, {"key": Word("by_value")}):
                return reduce(partial(call, FUNCTION_WORDS[word]), map(scalar, arguments))
        if (function := FUNCTION_WORDS.get(word)) is None:
            raise TprogError(f"`{word}` cannot be called like this. {_FORMULA}")
        if options or len(arguments) != ARITY[function]:
            raise TprogError(f"`{word}` takes {counted(ARITY[function], 'value')}.")
        return Call(function, tuple(map(scalar, arguments)))

    def _block(self, lines: Sequence[ast.stmt], names: Names, owner: ast.AST, rest: Any) -> Any:
        """What the lines return. `rest` is what follows if they end without returning."""
        branches, names = [], names.new_child()
        for line in lines:
            match line:
                case ast.Return(ast.expr() as result):
                    rest = self.read(result, names)
                    break
                case ast.Assign([ast.Name(name)], value):
                    names, rest = names.new_child({name: self.read(value, names)}), UNSET
                case ast.If():
                    branches.append((line, names))
                case _:
                    raise unsupported(line, _FUNCTION)
        for line, seen in reversed(branches):
            results = [self._block(part, seen, line, rest) for part in (line.body, line.orelse)]
            with errors_at(line):
                rest = call("if", self.test(line.test, seen), *map(scalar, results))
        if rest is UNSET:
            raise ParseError(owner, f"This may end without returning. {_FUNCTION}")
        return rest


def _comparison(left: Any, operator: ast.cmpop, right: Any) -> Expression:
    if isinstance(operator, ast.In | ast.NotIn):
        members = expected(right, tuple | dict, 'a set of constants after `in`, such as {"a", "b"}')
        is_member = lookup(left, dict.fromkeys(members, 1), 0)
        return is_member if isinstance(operator, ast.In) else call("not", is_member)
    if isinstance(operator, ast.Is | ast.IsNot):
        expected(right, Mark, "`==` or `!=`: `is` compares only with START, END or BLANK")
        operator = ast.Eq() if isinstance(operator, ast.Is) else ast.NotEq()
    return call(_SYMBOLS[type(operator)], scalar(left), scalar(right))
