"""Small line charts, as coordinates for the page's template to draw."""

import math
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace

WIDTH, HEIGHT = 340, 200
LEFT, RIGHT, TOP, BOTTOM = 46, 326, 14, 162
_MOST_POINTS, _MOST_MARKERS = 300, 32

Points = Sequence[tuple[float, float]]


def line_chart(
    title: str,
    x_title: str,
    series: Mapping[str, Points],
    *,
    percent: bool = True,
    whole_x: bool = True,
    stepped: bool = False,
    picked: tuple[float, float] | None = None,
) -> SimpleNamespace | None:
    """None if there is no point to draw. A `stepped` line holds each value until the next."""
    series = {name: kept for name, points in series.items() if (kept := _drawable(points))}
    if not series:
        return None
    xs, ys = zip(*(point for points in series.values() for point in points))
    x_ticks = _ticks(min(xs) if whole_x else 0, max(xs), whole_x)
    y_ticks = _ticks(0 if min(ys) < 0.6 or min(ys) == 1 else min(ys), 1) if percent else _ticks(min(0, *ys), max(ys))
    to_x, to_y = _scale(x_ticks, LEFT + 8, RIGHT), _scale(y_ticks, BOTTOM, TOP)

    def y_text(y: float) -> str:
        return f"{100 * y:.5g}%" if percent else f"{y:.3g}"

    lines = []
    for name, points in series.items():
        first, *rest = places = [(to_x(x), to_y(y)) for x, y in points]
        moves = "".join(f"H{x}V{y}" if stepped else f"L{x} {y}" for x, y in rest)
        markers = [(*place, f"{name}: {y_text(y)} at {x:.4g}") for place, (x, y) in zip(places, points)]
        lines.append(
            SimpleNamespace(
                name=name,
                path=f"M{first[0]} {first[1]}{moves}",
                markers=markers if len(points) <= _MOST_MARKERS else [],
            )
        )
    return SimpleNamespace(
        title=title,
        x_title=x_title,
        x_ticks=[(to_x(x), f"{x:,g}") for x in x_ticks],
        y_ticks=[(to_y(y), y_text(y)) for y in y_ticks],
        lines=lines,
        picked=picked and (to_x(picked[0]), to_y(picked[1])),
    )


def _drawable(points: Points) -> Points:
    finite = sorted((x, y) for x, y in points if math.isfinite(x) and math.isfinite(y))
    return finite[:: -math.ceil(len(finite) / _MOST_POINTS) or -1][::-1]


def _ticks(low: float, high: float, whole: bool = False) -> list[float]:
    """Up to seven round numbers, from at most `low` to at least `high`."""
    if high - low < 1e-9:
        low, high = max(min(low, 0), low - 1), high + 1
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = max(next(unit * size for size in (1, 2, 5, 10) if (high - low) / (unit * size) <= 5 + 1e-9), whole)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(index * step, 12) for index in range(first, last + 1)]


def _scale(ticks: list[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)
