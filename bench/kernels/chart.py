"""A dot chart of speed-ups, as SVG."""

import math
from collections.abc import Mapping, Sequence

COLOURS: list[str] = ["#999999", "#e69f00", "#0072b2", "#56b4e9"]
LEFT: int = 150
TOP: int = 50
ROW: int = 20
OCTAVE: int = 70


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="5" fill="{colour}"/>'


def draw(names: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """A row for each kernel with a dot for each of `names`, on a scale of doublings."""
    octaves = [math.log2(ratio) for row in rows.values() for ratio in row]
    low, high = math.floor(min(0, *octaves)), math.ceil(max(7, *octaves))
    width, bottom = LEFT + (high - low) * OCTAVE + 30, TOP + len(rows) * ROW
    parts = [f'<rect width="{width}" height="{bottom + 30}" fill="white"/>']
    for octave in range(low, high + 1):
        x, colour = LEFT + (octave - low) * OCTAVE, "#dddddd" if octave else "black"
        parts.append(f'<path d="M{x} {TOP - ROW / 2:.0f}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x, bottom + 18, "middle", f"{2.0**octave:g}×"))
    for index, (name, colour) in enumerate(zip(names, COLOURS, strict=True)):
        parts += [dot(LEFT + 110 * index, 16, colour), text(LEFT + 110 * index + 10, 20, "start", name)]
    for index, (kernel, ratios) in enumerate(rows.items()):
        y = TOP + index * ROW
        parts.append(text(LEFT - 14, y + 4, "end", kernel))
        for ratio, colour in zip(ratios, COLOURS, strict=True):
            parts.append(dot(LEFT + (math.log2(ratio) - low) * OCTAVE, y, colour))
    size = f'width="{width}" height="{bottom + 30}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
