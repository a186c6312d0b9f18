"""The templates, and the fragments of HTML that notebooks show: no script, no id, and styles under one class."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, assert_never

import jinja2
from markupsafe import Markup

from tprog.data.metrics import is_same_token
from tprog.errors import TprogError, counted
from tprog.program import Mark, Program, Value
from tprog.program.trace import Trace
from tprog.rasp.evaluation import SelectorGrid
from tprog.view import causes, charts, circuit, grids, machines, operations, origins, panels, stages, wording
from tprog.view.grid_svg import grid_svg
from tprog.view.listing import listing_of
from tprog.view.state_diagram import RADIUS

_NOTEBOOK_LINES = 400


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def notebook_html(shown: Program | Trace | SelectorGrid) -> str:
    """The HTML of an object that is `Drawable`."""
    match shown:
        case Program():
            return program_html(shown)
        case Trace():
            return trace_html(shown)
        case SelectorGrid(keys, queries, rows):
            return selector_html(keys, queries, rows)
        case _:
            assert_never(shown)


def program_html(program: Program) -> str:
    """The program's code and its circuit."""
    return render("notebook.html", program=program, listing=listing_of(program), most_lines=_NOTEBOOK_LINES)


def trace_html(trace: Trace, why: causes.Causes | None = None) -> str:
    """Every variable, each head's attention and the residual stream; with `why`, one output's causes marked."""
    return render("notebook.html", trace=trace, why=why)


def selector_html(key_labels: Sequence[Value], query_labels: Sequence[Value], matrix: Sequence[Sequence[Any]]) -> str:
    """A selector as a grid, where `matrix[query][key]` is true if the query matches the key."""
    if len(matrix) != len(query_labels) or any(len(row) != len(key_labels) for row in matrix):
        raise TprogError("The matrix does not fit its labels. Give one row a query, and one column a key.")
    limit = grids.DRAWN_POSITIONS
    grid = grids.Grid(
        grids.Axis("query", [wording.show(label) for label in query_labels[:limit]], numbered=False),
        grids.Axis("key", [wording.show(label) for label in key_labels[:limit]], numbered=False),
        [[key for key, matches in enumerate(row[:limit]) if matches] for row in matrix[:limit]],
    )
    cut = max(len(key_labels), len(query_labels)) > limit
    return render("notebook.html", selector=grid_svg(grid, "The keys that each query matches"), cut=cut)


@cache
def _asset(name: str) -> Markup:
    return Markup((files("tprog.view") / "templates" / name).read_text(encoding="utf-8"))


def template_environment(package: str, **options: Any) -> jinja2.Environment:
    """Jinja for a package's `templates` folder. Every value is escaped, and an undefined name is an error."""
    options |= {"autoescape": True, "undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    return jinja2.Environment(loader=jinja2.PackageLoader(package), **options)


@cache
def _environment() -> jinja2.Environment:
    environment = template_environment("tprog.view", auto_reload=False)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"show": wording.show, "visible": wording.visible, "counted": counted}
    environment.tests["mark"] = lambda value: isinstance(value, Mark)
    environment.globals |= {
        "asset": _asset,
        "causes": causes,
        "charts": charts,
        "circuit": circuit,
        "grid_svg": grid_svg,
        "grids": grids,
        "is_same_token": is_same_token,
        "machines": machines,
        "operations": operations,
        "origins": origins,
        "panels": panels,
        "stages": stages,
        "state_radius": RADIUS,
        "wording": wording,
    }
    return environment
