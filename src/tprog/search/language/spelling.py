"""A term as one line, such as `reverse(filter(x, even(x)))`: the *rule* that a run reports."""

from collections import Counter
from collections.abc import Callable

from tprog.program import Call, Constant, Expression, Mark, Scan, Value
from tprog.program.expressions import expression_size, tables_in
from tprog.program.states import STATE
from tprog.search.language.arithmetic import WHERE
from tprog.search.language.fields import ARGUMENT
from tprog.search.language.leaves import AS_OUTPUT, CONSTANT, GIVEN
from tprog.search.language.terms import Template, Term, parts
from tprog.search.term_types import FLAG

_MOST_ROWS = 4  # of a table that are written out
_LONGEST_STEP = 20  # parts of a formula
_LONGEST_REPEAT = 12  # characters of a part that is written again, and not given a letter


def spell_term(root: Term, value: Callable[[int], Value]) -> str:
    """`value` gives a code's value. A long part that occurs again gets a letter, which `where` defines at the end."""
    uses = Counter(argument for part in parts(root) for argument in dict.fromkeys(part.arguments))
    texts: dict[Term, str] = {}
    letters: dict[str, str] = {}
    for term in parts(root):
        text = _spelled(term, [texts[argument] for argument in term.arguments], lambda code: _literal(value(code)))
        if term.op is ARGUMENT:
            text = letters.setdefault(text, f"x{term.parameter}")
        elif uses[term] > 1 and len(text) > _LONGEST_REPEAT:
            text = letters.setdefault(text, "abcdefghijklmnopqrstuvw"[len(letters) % 23] + "'" * (len(letters) // 23))
        texts[term] = text
    definitions = "; ".join(f"{letter} = {_bare(text)}" for text, letter in letters.items())
    return " where ".join(filter(None, [_bare(texts[root]), definitions]))


def _spelled(term: Term, arguments: list[str], constant: Callable[[int], str]) -> str:
    """With brackets around it, if it would need them as an operand."""
    op, name = term.op, term.op.name
    if term.template:
        return _template(term.template, list(map(_bare, arguments)))
    if op is CONSTANT:
        return constant(term.parameter)
    if op is ARGUMENT:
        return f"field(split({', '.join(arguments)}), {term.parameter})"
    if op in (AS_OUTPUT, GIVEN) or not arguments:
        return arguments[0] if arguments else name
    if op.infix in ("and", "or"):
        arguments = [_bare(text) if each.op is op else text for each, text in zip(term.arguments, arguments)]
    if op.infix or op is WHERE:
        return f"({f' {op.infix} '.join(arguments)})" if op.infix else "({0} if {2} else {1})".format(*arguments)
    if term.table and len(term.table.rows) == len(arguments) == 1:
        [((key,), result)], [test] = term.table.rows, arguments
        test = test if (term.arguments[0].item_type, key) == (FLAG, 1) else f"({test} == {constant(key)})"
        return f"({constant(result)} if {test} else {constant(term.table.default)})"
    arguments = list(map(_bare, arguments))
    if table := term.table:
        rows = [f"{' '.join(map(constant, key))}: {constant(result)}" for key, result in table.rows[:_MOST_ROWS]]
        rows += ["..." if len(table.rows) > _MOST_ROWS else f"else: {constant(table.default)}"]
        arguments.append("{" + ", ".join(rows) + "}")
    return f"{name}({', '.join(arguments)})"


def _template(template: Template, arguments: list[str]) -> str:
    """A guess's step by its name, or a scan with its step if that is one short formula."""
    if template.name:
        return f"{template.name}({', '.join(arguments)})"
    scan = next(operation for operation in template.operations if isinstance(operation, Scan))
    steps = [step for step in scan.transition if not tables_in(step) and expression_size(step) <= _LONGEST_STEP]
    shown = map(_bare, map(_formula, steps)) if len(steps) == len(scan.transition) == len(arguments) == 1 else ["..."]
    text = f"scan({', '.join([*arguments, *shown, *['backward'] * scan.backward])})"
    return text if template.operations[-1] is scan else f"answer({text})"


def _formula(expression: Expression) -> str:
    if not isinstance(expression, Call):
        name = "state" if expression == STATE else "item"
        return _literal(expression.value) if isinstance(expression, Constant) else name
    function, operands = expression.function, list(map(_formula, expression.arguments))
    if function == "if":
        return "({1} if {0} else {2})".format(*operands)
    is_infix = not function.isalpha() or function in ("and", "or")
    return f"({f' {function} '.join(operands)})" if is_infix else f"{function}({', '.join(map(_bare, operands))})"


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


def _literal(value: Value) -> str:
    return value.name if isinstance(value, Mark) else repr(value)
