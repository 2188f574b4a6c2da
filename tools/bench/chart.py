"""Draws heddle-bench's results as SVG: the transforms beside cuFFT's, or whole jobs beside their peers.

Usage: python3 tools/bench/chart.py [--jobs] results.json > chart.svg
"""

import argparse
import json
import math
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

ROW = 17
NAMES = 170
WIDTH = 600
LARGEST_JOB_RATIO = 600
WHOLE_JOBS = ("graph", "reducing", "streams")
PEERS = {
    "pytorch": ("PyTorch", "#d9730d"),
    "torch_compile": ("torch.compile", "#b5338a"),
    "xla": ("XLA", "#3d8b4f"),
}


def height_of(ratio: float) -> float:
    """The scale is logarithmic, from 0.9 up."""
    return TOP + HEIGHT * (1 - math.log(ratio / 0.9) / math.log(LARGEST_RATIO / 0.9))


def label(x: float, y: float, text: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(text)}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>'


def picture(width: int, height: int, marks: list[str]) -> str:
    size = f'width="{width}" height="{height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *marks, "</svg>"])


def caption(results: dict[str, Any]) -> str:
    return label(LEFT, 22, f"Time over that of a copy, on an {results['device']}. Lower is faster.")


def draw_case(x: int, case: dict[str, Any]) -> str:
    ours, theirs = (height_of(case[key] / case["copy_ms"]) for key in ("ms", "cufft_ms"))
    return (
        f"<g><title>{escape(case['name'])}</title>"
        f'<path d="M{x} {ours:.1f}V{theirs:.1f}" stroke="#bbb"/>'
        f"{dot(x, theirs, CUFFT)}{dot(x, ours, HEDDLE)}</g>"
    )


def draw_transforms(results: dict[str, Any]) -> str:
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
        caption(results),
        label(x - 130, 22, "● Heddle", f'fill="{HEDDLE}"'),
        label(x - 60, 22, "● cuFFT", f'fill="{CUFFT}"'),
    ]
    return picture(x + 10, TOP + HEIGHT + 30, [*axes, *legend, *marks])


def place_of(ratio: float) -> float:
    """The scale is logarithmic, from 0.9 up."""
    return NAMES + WIDTH * math.log(ratio / 0.9) / math.log(LARGEST_JOB_RATIO / 0.9)


def draw_job(y: int, name: str, ratio: float, peers: dict[str, float]) -> str:
    return "".join(
        [
            label(NAMES - 8, y + 4, name, 'text-anchor="end"'),
            f'<path d="M{place_of(ratio):.1f} {y}H{place_of(max(peers.values())):.1f}" stroke="#bbb"/>',
            *(dot(place_of(theirs), y, PEERS[peer][1]) for peer, theirs in peers.items()),
            dot(place_of(ratio), y, HEDDLE),
        ]
    )


def draw_jobs(results: dict[str, Any]) -> str:
    """The peers' ratios are those that the suite records for the same card."""
    key = "peers_" + results["device"].split()[1].lower()
    suite = json.loads(Path(__file__).with_name("jobs.json").read_text())["cases"]
    peers = {case["name"]: case[key] for case in suite if case["group"] in WHOLE_JOBS}
    ratios = {
        case["name"]: case["ms"] / case["copy_ms"] for case in results["cases"] if case["name"] in peers
    }
    top = TOP + 20
    bottom = top + ROW * len(ratios)
    axes = [
        f'<path d="M{place_of(ratio):.1f} {top - 10}V{bottom - 8}" stroke="#e4e4e4"/>'
        + label(place_of(ratio), bottom + 8, str(ratio), 'text-anchor="middle"')
        for ratio in (1, 3, 10, 30, 100, 300)
    ]
    shown = [style for peer, style in PEERS.items() if any(peer in own for own in peers.values())]
    legend = [
        label(NAMES + 120 * i, TOP, f"● {name}", f'fill="{colour}"')
        for i, (name, colour) in enumerate([("Heddle", HEDDLE), *shown])
    ]
    rows = [
        draw_job(top + ROW * i, name, ratios[name], peers[name])
        for i, name in enumerate(sorted(ratios, key=ratios.__getitem__))
    ]
    return picture(NAMES + WIDTH + 10, bottom + 18, [caption(results), *axes, *legend, *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", dest="draw", action="store_const", const=draw_jobs, default=draw_transforms)
    parser.add_argument("results", type=Path)
    options = parser.parse_args()
    print(options.draw(json.loads(options.results.read_text())))
