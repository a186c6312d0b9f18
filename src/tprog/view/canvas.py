"""A Matplotlib figure to draw on in pixels, from the top left, with text that is only ever text."""

import io
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D, Bbox

INK, SOFT = "#1e242c", "#5c6673"
_POINTS_PER_PIXEL = 0.72
_ROW_WIDTH, _GAP = 1100, 22
_PLAIN: dict[str, Any] = {
    "color": INK,
    "va": "center_baseline",
    "rotation_mode": "anchor",
    "parse_math": False,
    "usetex": False,
}
_MONO, _SANS = "DejaVu Sans Mono", "DejaVu Sans"  # Matplotlib ships both


class _Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class Canvas:
    """Each panel is drawn around its own origin. `finish` sets them side by side, by the room that they took."""

    def __init__(self) -> None:
        self.figure = _Picture((1, 1), 100, facecolor="white")
        self.figure.set_layout_engine("none")
        FigureCanvasAgg(self.figure)  # which measures text
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(100, 0))
        self.axes.set_axis_off()
        self._panels: list[tuple[Affine2D, Bbox]] = []

    def start_panel(self, width: float, height: float) -> None:
        """Its `box` starts at this size and grows with its text. `place` is the transform to draw in it with."""
        shift, self.box = Affine2D(), Bbox.from_bounds(0, 0, width, height)
        self.place = shift + self.axes.transData
        self._panels.append((shift, self.box))

    def draw(self, patch: Patch) -> None:
        self.axes.add_artist(patch).set_transform(self.place)

    def write(self, x: float, y: float, text: str, size: float = 11, *, mono: bool = True, **style: Any) -> None:
        """A character that no installed font holds is spelled out, not lost."""
        fonts = {char: _family_with(char) for char in text if not char.isascii()}
        text = "".join(char if fonts.get(char, _MONO) else ascii(char)[1:-1] for char in text)
        style |= {"family": [_MONO if mono else _SANS, *filter(None, dict.fromkeys(fonts.values()))]}
        if text:
            drawn = self.axes.text(x, y, text, size=size * _POINTS_PER_PIXEL, transform=self.place, **_PLAIN | style)
            self.box.set(Bbox.union([self.box, drawn.get_window_extent().transformed(self.place.inverted())]))

    def finish(self, legend: str = "", colour: str = SOFT) -> Figure:
        self.start_panel(0, 0)
        self.write(0, 0, legend, mono=False, color=colour)
        x = y = right = bottom = 0.0
        for shift, box in self._panels:
            if x and (x + box.width > _ROW_WIDTH or box is self.box):
                x, y = 0, bottom + _GAP * bool(box.height)
            shift.translate(x - box.xmin, y - box.ymin)
            right, bottom, x = max(right, x + box.width), max(bottom, y + box.height), x + box.width + _GAP
        self.axes.set(xlim=(-_GAP, right + _GAP), ylim=(bottom + _GAP, -_GAP))
        self.figure.set_size_inches((right + 2 * _GAP) / 100, (bottom + 2 * _GAP) / 100)
        return self.figure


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
