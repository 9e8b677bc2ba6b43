"""Draws the benchmark's medians as an SVG bar chart. Each language has a scale of its own."""

COLOURS = ("#0b7a75", "#7cc5c1", "#8a8f98", "#c9ccd1")
LEFT, WIDTH, BAR, GAP = 70, 560, 14, 14


def draw(medians: dict[str, dict[str, float]]) -> str:
    shapes, y = [], 44
    for index, label in enumerate(next(iter(medians.values()))):
        x = LEFT + 145 * index
        shapes += [_bar(x, 14, BAR, COLOURS[index]), _text(x + BAR + 5, 14, label)]
    for language, times in medians.items():
        shapes.append(_text(10, y, language))
        for colour, ms in zip(COLOURS, times.values(), strict=True):
            length = WIDTH * ms / max(times.values())
            shapes += [_bar(LEFT, y, length, colour), _text(LEFT + length + 5, y, f"{ms:.0f} ms")]
            y += BAR
        y += GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" '
            'font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _bar(x: float, y: float, length: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{colour}"/>'


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y + 10}">{text}</text>'
