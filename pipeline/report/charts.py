"""Charts as SVG, drawn here so that the pages need no script for them. Every mark links to its runs."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import vl_convert
from markupsafe import Markup

from pipeline.analytics.database import Row
from pipeline.formatting import printable

_BASES = {"claimed": "#9aa3b2", "verified": "#3b7be0", "robust": "#1a9a68"}
_BLAMES = {
    "model": "#2563c9",
    "harness": "#d0452f",
    "problem": "#8b5cc7",
    "infrastructure": "#dd9417",
    "unknown": "#9aa3b2",
}
_CARDS = {"same kind of card": "#2563c9", "another or unnamed card": "#dd9417"}
_WIDTH = 620
_LABEL_WIDTH = 320
# Vega lays text out by these fonts' widths. A browser that lacks them all draws it up to a quarter wider.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_SLACK = _LABEL_WIDTH // 4
_HERE = "https://report.invalid/"  # Vega would make a relative link absolute, so this is put on and taken off


def rates(rows: Sequence[Row]) -> Markup:
    """Each row has `group`, `basis`, `rate`, `low`, `high` and `link`."""
    bases = [basis for basis in _BASES if any(row["basis"] == basis for row in rows)]
    base = _chart(rows).encode(
        y=alt.Y("group:N", sort=None, title=None),
        yOffset=alt.YOffset("basis:N", sort=bases),
        color=_colours("basis", {basis: _BASES[basis] for basis in bases}),
        href="link:N",
    )
    share = alt.X(
        "low:Q", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=5), title="correct rate"
    )
    intervals = base.mark_rule(strokeWidth=2).encode(x=share, x2="high:Q")
    points = base.mark_circle(size=70, opacity=1).encode(x="rate:Q")
    return _svg(
        (intervals + points).properties(
            width=_WIDTH, height=alt.Step(30 // len(bases) if len(bases) < 3 else 14)
        )
    )


def claimed_against_measured(rows: Sequence[Row]) -> Markup:
    """Each row has `claimed`, `measured`, `card` and `link`."""
    values = [row[side] for row in rows for side in ("claimed", "measured")]
    ends = [min(*values, 1) / 2, max(*values, 1) * 2]
    steps = (1, 2, 5) if ends[1] / ends[0] < 1000 else (1,)
    ticks = [
        tick for power in range(-6, 9) for step in steps if ends[0] <= (tick := step * 10.0**power) <= ends[1]
    ]
    scale, axis = alt.Scale(type="log", domain=ends, nice=False), alt.Axis(format="~g", values=ticks)
    x = alt.X("claimed:Q", scale=scale, axis=axis, title="claimed speedup")
    y = alt.Y("measured:Q", scale=scale, axis=axis, title="measured speedup")
    equal = _chart([{"claimed": end, "measured": end} for end in ends]).mark_line(
        color="#9aa3b2", strokeDash=[4, 4]
    )
    points = (
        _chart(rows)
        .mark_circle(size=55, opacity=0.7)
        .encode(x, y, color=_colours("card", _CARDS), href="link:N")
    )
    return _svg((equal.encode(x, y) + points).properties(width=420, height=420))


def failures(rows: Sequence[Row]) -> Markup:
    """Each row has `cause`, `blame`, `runs` and `link`."""
    ticks = min(max((row["runs"] for row in rows), default=1), 8)  # more would fall between whole numbers
    bars = (
        _chart(rows)
        .mark_bar(cornerRadiusEnd=2)
        .encode(
            x=alt.X("runs:Q", axis=alt.Axis(tickCount=ticks, format="d")),
            y=alt.Y("cause:N", sort="-x", title=None),
            color=_colours("blame", _BLAMES),
            href="link:N",
        )
    )
    return _svg(bars.properties(width=_WIDTH, height=alt.Step(20)))


def _chart(rows: Sequence[Row]) -> Any:
    """A chart of these rows.

    Text that XML cannot hold is replaced first, since the renderer would abort the process on it.
    """
    safe = [{name: _drawable(value) for name, value in row.items()} for row in rows]
    return alt.Chart({"values": [row | {"link": _HERE + row.get("link", "")} for row in safe]})


def _drawable(value: Any) -> Any:
    return printable(value) if isinstance(value, str) else value


def _colours(field: str, colours: dict[str, str]) -> alt.Color:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(
        f"{field}:N", scale=scale, legend=alt.Legend(orient="top", title=None, labelLimit=_LABEL_WIDTH)
    )


def _svg(chart: Any) -> Markup:
    """Vega escapes the text that it draws."""
    padding = {"left": _SLACK, "top": 5, "right": 12, "bottom": 5}
    styled = (
        chart.configure(font=_FONT, background="transparent", padding=padding)
        .configure_view(stroke=None)
        .configure_axis(gridColor="#eceef2", domainColor="#c9ced8", labelFontSize=12, labelLimit=_LABEL_WIDTH)
        .configure_legend(labelFontSize=12, columnPadding=24)
    )
    svg = vl_convert.vegalite_to_svg(styled.to_dict(validate=False), allowed_base_urls=[])
    # A table holds the same links, so the keyboard and a screen reader pass over the chart.
    linked = svg.replace(f'<a xlink:href="{_HERE}', '<a tabindex="-1" href="')
    return Markup(linked.replace("<svg ", '<svg aria-hidden="true" ', 1))
