"""A run page with its markup gone. Scrapes, HTML pages and trajectories are all read into this."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pipeline.ingest.accounts.values import as_float, as_int
from pipeline.ingest.reading.json_content import parse_json
from pipeline.restore import Size
from schemas import Turn

OUTCOMES = ("correct", "incorrect", "compile_fail", "error", "timeout", "skipped", "in_progress", "pending")
HEADER = ""
"""The section that the header's cells are in."""

_SECONDS = r"\d+(?:\.\d+)?"
TURN_FIGURES = (
    rf"(?P<wall>{_SECONDS})s +turn +· +(?P<llm>{_SECONDS})s +LLM(?: +· +(?P<tools>{_SECONDS})s +tools)?"
    r"(?P<rest>[^\n]*)"
)
FINAL_KERNEL = r"final submitted kernel \((?P<lines>\d[\d,]*) lines?, (?P<chars>\d[\d,]*) chars?\)"
_TOKENS = re.compile(r"\b(in|out|total)=(\d[\d,]*)")
TITLE = re.compile(r"L(\d{1,9}) +(?:· +problem +(\d{1,9})|P(\d{1,9})(?: +· +(.+))?)", re.IGNORECASE)


@dataclass
class Call:
    tool: str
    arguments: Any = None
    """Parsed JSON, or the text if that is not JSON."""
    ok: bool | None = None
    result: str | None = None

    @property
    def kernel_code(self) -> str | None:
        code = self.arguments.get("kernel_code") if isinstance(self.arguments, dict) else None
        return code if isinstance(code, str) and code.strip() else None

    @property
    def arguments_text(self) -> str | None:
        if self.arguments is None or isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, ensure_ascii=False, sort_keys=True)


@dataclass
class Step:
    turn: Turn
    calls: list[Call]


@dataclass
class Page:
    run: dict[str, Any] = field(default_factory=dict)
    """Columns of `runs` that the page states outside its cells."""
    cells: list[tuple[str, str, str]] = field(default_factory=list)
    """Section, label and value, in lower case but for the value."""
    reference: str | None = None
    steps: list[Step] = field(default_factory=list)
    final_kernel: str | None = None
    final_size: Size | None = None
    shortfall: str | None = None
    """How it shows that the text was cut off."""

    def read_title(self, title: str) -> bool:
        """Take level, problem and variant from `L1 P7 · popcorn` or `L1 · problem 7`."""
        if not (match := TITLE.fullmatch(title.strip())):
            return False
        self.run |= {"level": int(match[1]), "problem_id": int(match[2] or match[3])}
        if match[4]:
            self.run["variant"] = match[4].strip()
        return True

    def read_subtitle(self, subtitle: str) -> None:
        parts = [part.strip() for part in subtitle.split(" · ")]
        names = ("model", "variant", "sweep") if len(parts) > 2 else ("model", "sweep")
        self.run |= dict(zip(names, parts, strict=False))


def arguments_of(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return text.strip() or None


def stated_size(match: re.Match[str]) -> Size:
    return Size(*(as_int(match[name].replace(",", "")) or 0 for name in ("lines", "chars")))


def turn_of(index: int, wall: str, figures: re.Match[str], **texts: str | None) -> Turn:
    """A turn from a match of TURN_FIGURES."""
    tokens = {f"tokens_{name}": as_int(n.replace(",", "")) for name, n in _TOKENS.findall(figures["rest"])}
    wall_s, llm_s, tools_s = as_float(wall), as_float(figures["llm"]), as_float(figures["tools"])
    if not tools_s and wall_s == llm_s and not tokens:
        tools_s = None  # older runs recorded only the model's latency
    columns: dict[str, Any] = {
        **tokens,
        **{name: (text or "").strip() or None for name, text in texts.items()},
    }
    final = "FINAL" in figures[0]
    return Turn(turn_index=index, wall_s=wall_s, llm_s=llm_s, tools_s=tools_s, is_final=final, **columns)
