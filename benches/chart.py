"""A bar chart as SVG."""

from collections.abc import Mapping
from html import escape

WIDTH, LABELS, ROW, TOP = 640, 140, 28, 44


def bars(title: str, values: Mapping[str, float]) -> str:
    scale = (WIDTH - LABELS - 70) / max(values.values(), default=1)
    height = TOP + ROW * len(values) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif"'
        ' font-size="14" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="12" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, value) in enumerate(sorted(values.items(), key=lambda item: item[1])):
        top, length = TOP + row * ROW, value * scale
        colour = "#1a7f37" if label.startswith("mstx") else "#8c959f"
        parts += [
            f'<text x="{LABELS - 8}" y="{top + 15}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length:.1f}" height="20" fill="{colour}"/>',
            f'<text x="{LABELS + length + 6:.1f}" y="{top + 15}">{value:.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
