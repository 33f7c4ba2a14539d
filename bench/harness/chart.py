"""The README's chart: a bar per row, from parity with the best peer, on a logarithmic scale."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from html import escape

from .session import Figures, Row
from .timing import OURS

WIDTH, LEFT, RIGHT, TOP, STEP = 880, 300, 720, 78, 22

# Its own background keeps it legible where the page's theme differs from the system's.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 16px; font-weight: 600 } .faint { fill: #656d76 }
.paper { fill: #fff } .faster { fill: #1f77b4 } .slower { fill: #d9822b }
line { stroke: #d8dee4 } .parity { stroke: #656d76 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .faint { fill: #9198a1 } .paper { fill: #0d1117 } line { stroke: #30363d }
  .parity { stroke: #9198a1 } .faster { fill: #4493f8 }
}
"""


def _text(x: float, y: float, content: str, anchor: str = "start", kind: str = "label") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" class="{kind}">{content}</text>'


def svg(results: Sequence[tuple[Row, Figures]], threads: int) -> str:
    bars = sorted(
        ((f.ratio, row.title.replace("`", ""), f.best_peer) for row, f in results if f.ratio), reverse=True
    )
    low, high = min(math.floor(math.log2(bars[-1][0])), 0), max(math.ceil(math.log2(bars[0][0])), 1)
    bottom = TOP + STEP * len(bars)
    mean = statistics.geometric_mean(bar[0] for bar in bars)

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    peers = dict.fromkeys(name for _, figures in results for name in figures.seconds if name != OURS)
    title = f"tensord, round trip included, against {'the fastest of ' * (len(peers) > 1)}{', '.join(peers)}"
    detail = f"{threads} threads each; float32 unless marked; geometric mean {mean:.2f}×"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 36}" role="img">',
        f"<title>{title}</title><style>{STYLE}</style>",
        '<rect class="paper" width="100%" height="100%" rx="6"/>',
        _text(20, 30, title, kind="title"),
        _text(20, 52, detail, kind="faint"),
    ]
    for power in range(low, high + 1):
        x, kind = x_of(2**power), "grid" if power else "parity"
        parts.append(f'<line class="{kind}" x1="{x:.0f}" x2="{x:.0f}" y1="{TOP - 6}" y2="{bottom}"/>')
        parts.append(_text(x, bottom + 18, f"{2**power:g}×", "middle", "faint"))
    for at, (ratio, label, peer) in enumerate(bars):
        y = TOP + STEP * at
        start, end = sorted((x_of(1), x_of(ratio)))
        kind = "faster" if ratio >= 1 else "slower"
        parts.append(f'<rect class="{kind}" x="{start:.1f}" y="{y}" width="{end - start:.1f}" height="15"/>')
        parts.append(_text(LEFT - 10, y + 12, escape(label), "end"))
        parts.append(_text(end + 6, y + 12, f'{ratio:.2f}× <tspan class="faint">{peer}</tspan>'))
    return "\n".join([*parts, "</svg>\n"])
