"""Draws the transforms in heddle-bench's results beside cuFFT's, as SVG.

Usage: python3 tools/bench/chart.py results.json > chart.svg
"""

import json
import math
import sys
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

COLUMN = 11
GAP = 22
LEFT = 44
TOP = 44
HEIGHT = 260
LARGEST_RATIO = 24
HEDDLE = "#0b6bcb"
CUFFT = "#d9730d"


def height_of(ratio: float) -> float:
    """The scale is logarithmic, from 0.9 up."""
    return TOP + HEIGHT * (1 - math.log(ratio / 0.9) / math.log(LARGEST_RATIO / 0.9))


def label(x: float, y: float, text: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(text)}</text>'


def draw_case(x: int, case: dict[str, Any]) -> str:
    ours, theirs = (height_of(case[key] / case["copy_ms"]) for key in ("ms", "cufft_ms"))
    return (
        f"<g><title>{escape(case['name'])}</title>"
        f'<path d="M{x} {ours:.1f}V{theirs:.1f}" stroke="#bbb"/>'
        f'<circle cx="{x}" cy="{theirs:.1f}" r="3.5" fill="{CUFFT}"/>'
        f'<circle cx="{x}" cy="{ours:.1f}" r="3.5" fill="{HEDDLE}"/></g>'
    )


def draw(results: dict[str, Any]) -> str:
    groups = defaultdict(list)
    for case in results["cases"]:
        if case["group"].startswith("fft") and case.get("cufft_ms"):
            groups[case["group"]].append(case)
    marks = []
    x = LEFT + GAP // 2
    for group, cases in groups.items():
        middle = x + COLUMN * (len(cases) - 1) / 2
        marks.append(label(middle, TOP + HEIGHT + 18, group, 'text-anchor="middle"'))
        marks += [draw_case(x + COLUMN * i, case) for i, case in enumerate(cases)]
        x += COLUMN * len(cases) + GAP
    axes = [
        f'<path d="M{LEFT} {height_of(ratio):.1f}H{x}" stroke="#e4e4e4"/>'
        + label(LEFT - 8, height_of(ratio) + 4, str(ratio), 'text-anchor="end"')
        for ratio in (1, 2, 4, 8, 16)
    ]
    legend = [
        label(LEFT, 22, f"Time over that of a copy, on an {results['device']}. Lower is faster."),
        label(x - 130, 22, "● Heddle", f'fill="{HEDDLE}"'),
        label(x - 60, 22, "● cuFFT", f'fill="{CUFFT}"'),
    ]
    size = f'width="{x + 10}" height="{TOP + HEIGHT + 30}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *axes, *legend, *marks, "</svg>"])


if __name__ == "__main__":
    print(draw(json.loads(Path(sys.argv[1]).read_text())))
