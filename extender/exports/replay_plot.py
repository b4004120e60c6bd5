"""A replay as an SVG chart: GPU capacity allocated, against the capacity that has been asked for."""

from itertools import accumulate
from math import ceil

from extender.model.trace import Replayed

WIDTH, HEIGHT = 720, 440
LEFT, RIGHT, TOP, BOTTOM = 64, 690, 64, 384
MOST_POINTS = 600
_INK, _FAINT, _GRID, _LINE = "#1f2933", "#7b8794", "#e4e7eb", "#1565c0"


def replay_svg(replayed: Replayed) -> str:
    asked = [0, *accumulate(step.asked for step in replayed.steps)]
    allocated = [0, *accumulate(step.asked if step.tenant else 0 for step in replayed.steps)]
    scale = replayed.percent(1)
    tick = 20 * max(ceil(scale * asked[-1] / 200), 1)
    widest = max(tick * ceil(scale * asked[-1] / tick), 100)

    def x(percent: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * percent / widest, 1)

    def y(percent: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * percent / 100, 1)

    shown = [*range(0, len(asked), ceil(len(asked) / MOST_POINTS)), -1]
    curve = [(x(scale * asked[index]), y(scale * allocated[index])) for index in shown]
    title = f"{scale * allocated[-1]:.2f}% of {replayed.cards:,} cards allocated"
    parts = [
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        _text(LEFT, 28, title, 'font-size="18" font-weight="bold"'),
        _text(LEFT, 48, "Dashed: if every pod had found room", f'fill="{_FAINT}"'),
        _text((LEFT + RIGHT) / 2, BOTTOM + 42, "GPU capacity asked for so far", 'text-anchor="middle"'),
        _text(-(TOP + BOTTOM) / 2, 18, "GPU capacity allocated", 'text-anchor="middle" transform="rotate(-90)"'),
    ]
    for percent in range(0, 101, 20):
        parts.append(_line([(LEFT, y(percent)), (RIGHT, y(percent))], _GRID))
        parts.append(_text(LEFT - 6, y(percent) + 4, f"{percent}%", 'text-anchor="end"'))
    for percent in range(0, widest + 1, tick):
        parts.append(_line([(x(percent), TOP), (x(percent), BOTTOM)], _GRID))
        parts.append(_text(x(percent), BOTTOM + 18, f"{percent}%", 'text-anchor="middle"'))
    parts.append(_line([(LEFT, BOTTOM), (x(100), TOP), (RIGHT, TOP)], _FAINT, 'stroke-dasharray="5 4"'))
    parts.append(_line(curve, _LINE, 'stroke-width="2.5" stroke-linejoin="round"'))
    frame = f'width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
    style = f'font-family="sans-serif" font-size="13" fill="{_INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style}>', *parts, "</svg>\n"])


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{text}</text>'


def _line(points: list[tuple[float, float]], colour: str, style: str = "") -> str:
    path = " ".join(f"{x},{y}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'
