"""The hook through which objects draw themselves in a notebook, without importing the views above them."""

from collections.abc import Callable
from typing import Any, ClassVar


class Drawable:
    """An object that Jupyter shows as HTML. The `tprog` package sets `draw` when it is imported."""

    draw: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Drawable.draw(self)
