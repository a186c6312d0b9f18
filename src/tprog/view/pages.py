"""The templates, and the fragments of HTML that notebooks show: no script, no id, and styles under one class."""

import contextlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from tprog.data.metrics import is_same_token
from tprog.errors import counted
from tprog.program import Mark, Program
from tprog.program.trace import Trace
from tprog.rasp.evaluation import SelectorGrid
from tprog.view import causes, charts, circuit, grids, machines, operations, stages, wording
from tprog.view.listing import listing_of

_NOTEBOOK_LINES = 400
_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def notebook_html(shown: Program | Trace | SelectorGrid, why: causes.Causes | None = None) -> str:
    """A program's code and circuit; a trace's variables, attention and stream, with `why` marked; a selector's grid."""
    if isinstance(shown, Program):
        return render("notebook.html", program=shown, listing=listing_of(shown), most_lines=_NOTEBOOK_LINES)
    if isinstance(shown, Trace):
        return render("notebook.html", trace=shown, why=why)
    limit = grids.DRAWN_POSITIONS
    filled = [[key for key, matches in enumerate(row[:limit]) if matches] for row in shown.rows[:limit]]
    return render(
        "notebook.html",
        selector=grids.Grid(*grids.token_axes(shown.queries, shown.keys), filled),
        cut=len(shown.keys) > limit,
    )


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Kept beside Python's own bytecode, if that can be written. Compiling takes longer than rendering does."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


def template_environment(package: str, **options: Any) -> jinja2.Environment:
    """Jinja for a package's `templates` folder. Every value is escaped, and an undefined name is an error."""
    options |= {"autoescape": True, "undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    return jinja2.Environment(loader=jinja2.PackageLoader(package), **options)


@cache
def _environment() -> jinja2.Environment:
    compiled = _CompiledTemplates(str(Path(__file__).with_name("__pycache__")))
    environment = template_environment("tprog.view", auto_reload=False, bytecode_cache=compiled)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"show": wording.show, "visible": wording.visible, "counted": counted}
    environment.tests["mark"] = lambda value: isinstance(value, Mark)
    for module in (causes, charts, circuit, grids, machines, operations, stages, wording):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    environment.globals |= {"asset": _asset, "is_same_token": is_same_token, "marks": Mark.__members__}
    environment.globals["grid_svg"] = vars(environment.get_template("grid.html").module)["grid_svg"]
    return environment
