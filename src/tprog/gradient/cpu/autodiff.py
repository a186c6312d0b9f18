# mypy: ignore-errors
"""Reverse-mode automatic differentiation of kernels, by source transformation.

`@differentiable` compiles a function, and gives it a `backward` that takes the same arguments. That runs the
statements last to first, and passes the gradient of each cell that was written on to the cells that were read.
A function may hold:

    name = ...             a view, an index or any other value that takes no gradient
    name: Lanes = sum      a value that does
    name += sum            a running total, which may be stored or added to things, but not multiplied
    m[i, j] = sum          which also clears the cell's gradient, for the next pass
    m[i, j] += sum
    other(...)             a call of a function that has a `backward`
    for ... in range(...), and if

A sum is made of cells, names, `+`, `-`, `*` and the functions of `_DERIVATIVES`. There is no tape, so a name is bound
once in its block, and a cell that was multiplied must keep its value until the backward pass.
"""

import ast
import inspect
from ast import unparse

from tprog.gradient.cpu.lanes import exceeds, filled, subroutine
from tprog.gradient.cpu.matrices import gradient

# The gradient of the first argument, from that of the result, `d`, and the arguments.
_DERIVATIVES = {
    "log": "{d} / ({0})",
    "relu": "{d} * exceeds({0}, 0)",
    "clamp": "{d} * exceeds({0}, 0) * exceeds({1}, {0})",
}


def differentiable(function, recomputes=False):
    """If it `recomputes`, its `backward` first runs it again, so that other calls may overwrite its scratch cells."""
    [tree] = ast.parse(inspect.getsource(function)).body
    name, arguments = f"{tree.name}_backward", unparse(tree.args)
    active = {node.target.id for node in ast.walk(tree) if isinstance(node, ast.AnnAssign)}
    lines = [f"def {name}({arguments}):", *[f" forward({arguments})"] * recomputes, *_backward(tree.body, active)]
    forward, known = subroutine(function), function.__globals__
    scope = {f"{name}_backward": each.backward for name, each in known.items() if hasattr(each, "backward")}
    scope |= known | {"forward": forward, "gradient": gradient, "filled": filled, "exceeds": exceeds}
    exec("\n".join(lines), scope)
    forward.backward = subroutine(scope[name])
    return forward


def recomputed(function):
    return differentiable(function, recomputes=True)


def _backward(block, active):
    """The lines of a block's backward pass, indented. `active` has the names that take a gradient."""
    lines = ["pass"]
    for statement in block:
        match statement:
            case ast.Assign([ast.Name() | ast.Tuple()]):
                lines.append(unparse(statement))
            case ast.AnnAssign(ast.Name(name)):
                lines += unparse(statement), f"d_{name} = filled(0)"
    for statement in reversed(block):
        match statement:
            case ast.For(ast.Name(index), ast.Call(ast.Name("range"), [*start, stop]), body):
                steps = f"({unparse(stop)}) - 1, ({unparse(start) or 0}) - 1, -1"
                lines += f"for {index} in range({steps}):", *_backward(body, active)
            case ast.For(ast.Name(index), ast.Call(ast.Name("prange")) as steps, body):
                lines += f"for {index} in {unparse(steps)}:", *_backward(body, active)
            case ast.If(test, body, otherwise):
                lines += f"if {unparse(test)}:", *_backward(body, active), "else:", *_backward(otherwise, active)
            case ast.Assign([ast.Subscript() as cell], value):
                own = _adjoint(cell, active)
                lines += f"d = {own}", f"{own} = 0", *_chain(value, "d", active)
            case ast.AugAssign(target, ast.Add(), value) | ast.AnnAssign(target, _, value):
                lines += f"d = {_adjoint(target, active)}", *_chain(value, "d", active)
            case ast.Expr(ast.Call(ast.Name(name), arguments)):
                lines.append(f"{name}_backward({', '.join(map(unparse, arguments))})")
            case _:
                assert isinstance(statement, ast.Assign | ast.Expr), f"{unparse(statement)} has no backward pass"
    return [f" {line}" for line in lines]


def _chain(node, d, active):
    """The chain rule: lines that pass `d`, the gradient of this expression, to the cells and names in it."""
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _chain(left, d, active) + _chain(right, d, active)
        case ast.BinOp(left, ast.Sub(), right):
            return _chain(left, d, active) + _chain(right, f"{d} * -1", active)
        case ast.BinOp(left, ast.Mult(), right):
            return _chain(left, f"{d} * ({unparse(right)})", active) + _chain(right, f"{d} * ({unparse(left)})", active)
        case ast.Call(ast.Name(name), arguments) if name in _DERIVATIVES:
            return _chain(arguments[0], _DERIVATIVES[name].format(*map(unparse, arguments), d=d), active)
    if own := _adjoint(node, active):
        return [f"{own} += {d}"]
    assert not any(_adjoint(part, active) for part in ast.walk(node)), f"{unparse(node)} has no derivative"
    return []


def _adjoint(node, active):
    """The place of a cell's or a name's gradient, if it has one."""
    match node:
        case ast.Subscript(matrix, ast.Tuple() as index):
            return f"gradient({unparse(matrix)})[{unparse(index)}]"
        case ast.Name(name) if name in active:
            return f"d_{name}"
    return None
