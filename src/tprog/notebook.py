"""Whether tprog runs in a notebook, and the hook by which objects draw themselves there without importing the views."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar


def in_notebook() -> bool:
    """Whether this process is a kernel of Jupyter, Colab or the like."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class Drawable:
    """An object that Jupyter shows as HTML. The `tprog` package sets `draw` when it is imported."""

    draw: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Drawable.draw(self)
