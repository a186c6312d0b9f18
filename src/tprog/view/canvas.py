"""A Matplotlib figure to draw on in pixels, from the top left, with text that is only ever text."""

import io
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from rich.cells import cell_len

INK, SOFT = "#1e242c", "#5c6673"
_POINTS_PER_PIXEL = 0.72
_MONO, _SANS = "DejaVu Sans Mono", "DejaVu Sans"  # Matplotlib ships both


class _Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class Canvas:
    def __init__(self) -> None:
        self.figure = _Picture(dpi=100, facecolor="white")
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()

    def write(self, x: float, y: float, text: str, size: float = 11, *, mono: bool = True, **style: Any) -> None:
        text, families = _settable(text, mono)
        style = {"color": INK, "ha": "left", "va": "center_baseline", "rotation_mode": "anchor"} | style
        points = size * _POINTS_PER_PIXEL
        self.axes.text(x, y, text, fontsize=points, family=families, parse_math=False, usetex=False, **style)

    def finish(self, width: float, height: float, margin: float = 14) -> Figure:
        self.axes.set(xlim=(-margin, width + margin), ylim=(height + margin, -margin))
        self.figure.set_size_inches((width + 2 * margin) / 100, (height + 2 * margin) / 100)
        return self.figure


def characters(text: str) -> int:
    """How many characters wide it is set."""
    return cell_len(_settable(text, True)[0])


def _settable(text: str, mono: bool) -> tuple[str, list[str]]:
    """The fonts that hold the text's characters. One that no installed font holds is spelled out, not lost."""
    found = {char: _family_with(char) for char in text if not char.isascii()}
    spelled = "".join(char if found.get(char, _MONO) else ascii(char)[1:-1] for char in text)
    return spelled, list(dict.fromkeys([_MONO if mono else _SANS, *filter(None, found.values())]))


@cache
def _family_with(char: str) -> str | None:
    regular = [font for font in font_manager.fontManager.ttflist if (font.weight, font.style) == (400, "normal")]
    regular.sort(key=lambda font: (font.name != _MONO, font.name != _SANS, font.name))
    # The "Last Resort" font has a placeholder for every character.
    return next((f.name for f in regular if "Last Resort" not in f.name and ord(char) in _glyphs(f.fname)), None)


@cache
def _glyphs(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()
