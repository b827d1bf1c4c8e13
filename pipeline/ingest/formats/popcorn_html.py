"""A PopcornBench run page, as generated or as a browser saved it."""

import email
import email.policy
import re
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pipeline.ingest.accounts.account import Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.values import as_int
from pipeline.ingest.popcorn.accounts import page_reading
from pipeline.ingest.popcorn.characters import normalised
from pipeline.ingest.popcorn.page import (
    FINAL_KERNEL,
    HEADER,
    TURN_FIGURES,
    Call,
    Page,
    Step,
    arguments_of,
    stated_size,
    turn_of,
)
from pipeline.ingest.reading.decoding import decode
from pipeline.ingest.reading.document import Document
from schemas import Turn

_OURS = re.compile(r"""class=(?:3D)?["']?(?:tldr|site-title)\b""", re.IGNORECASE)
_FIGURES = re.compile(TURN_FIGURES)
MOST_DEPTH = 500  # an HTML parser's time grows with the square of it
_NESTING = re.compile(
    r"<(/?)(?!(?:br|hr|img|input|link|meta|p|li|dd|dt|t[dhr]|option|wbr|col)\b)[a-z]", re.IGNORECASE
)
_CLOSED = re.compile(r"</(?:body|html)>", re.IGNORECASE)


def recognises(document: Document) -> bool:
    return (document.text.lstrip()[:1] == "<" or _is_web_archive(document.text)) and bool(
        _OURS.search(document.text)
    )


def read(document: Document) -> Reading:
    html = _unwrapped(document.data) if _is_web_archive(document.text) else document.text
    page = parse(html)
    return page_reading(page, Exactness.PAGE) if page else Reading.skipped("an index page, not a run's page")


def parse(html: str) -> Page | None:
    if max(accumulate(-1 if closes else 1 for closes in _NESTING.findall(html)), default=0) > MOST_DEPTH:
        raise UnreadableError(f"HTML nested more than {MOST_DEPTH} levels deep")
    tree = LexborHTMLParser(normalised(html.replace("&nbsp;", " ")))
    if not (summary := tree.css_first("div.tldr")):
        return None
    page = Page()
    page.read_title(_line(tree.css_first(".site-title")))
    if subtitle := _line(tree.css_first(".site-subtitle")):
        page.read_subtitle(subtitle)
    _read_summary(summary, page)
    for section in tree.css(".metrics-section"):
        _read_cells(section.css(".metric"), _line(section.css_first(".metrics-head > span")).lower(), page)
    page.steps = [_step(position, turn) for position, turn in enumerate(tree.css("div.turn"))]
    for details in tree.css("details.ref-source"):
        heading, code = _line(details.css_first("summary")), details.css_first("pre")
        if code and (final := re.match(FINAL_KERNEL, heading)):
            page.final_kernel, page.final_size = code.text(), stated_size(final)
            if (
                len(page.final_kernel) + 1 == page.final_size.chars
                and code.text().count("\n") + 2 == page.final_size.lines
            ):
                page.final_kernel = "\n" + page.final_kernel  # HTML drops a newline that opens a <pre>
        elif code and heading.startswith("reference"):
            page.reference = code.text()
    if not _CLOSED.search(html, max(0, len(html) - 20_000)):
        page.shortfall = "ends before the page does"
    return page


def _read_summary(summary: LexborNode, page: Page) -> None:
    if badge := summary.css_first(".outcome-badge"):
        outcome = _line(badge).lower()
        page.run["badge_outcome"] = None if outcome in ("pending", "") else outcome
        page.run["problem_name"] = _line(summary.css_first(".outcome-badge ~ span")) or None
    _read_cells(summary.css(".tldr-cell"), HEADER, page)
    for label in summary.css("div.tldr > div > b:first-child"):
        if label.parent and _line(label).endswith(":"):
            page.run["claimed_error"] = label.parent.text().partition(":")[2].strip() or None


def _read_cells(cells: list[LexborNode], section: str, page: Page) -> None:
    for cell in cells:
        label, value = [*map(_line, cell.iter()), "", ""][:2]
        if value:
            page.cells.append((section, label.lower(), value))


def _step(position: int, node: LexborNode) -> Step:
    texts: dict[str, str] = {}
    calls: list[Call] = []
    answered = 0
    for block in node.css(".block"):
        kinds = (block.attributes.get("class") or "").split()
        tag, name, text = _parts(block)
        if "tool-args" in kinds:
            calls.append(Call(name, arguments_of(text)))
        elif "tool-out" in kinds:
            if answered == len(calls):
                calls.append(Call(name))  # an automatic submission has no call
            calls[answered].ok, calls[answered].result = "fail" not in kinds, text.strip() or None
            answered += 1
        else:
            column = "reasoning" if "reasoning" in kinds else "feedback" if tag == "feedback" else "message"
            texts[column] = f"{texts[column]}\n\n{text}" if column in texts else text
    head = node.css_first(".turn-head")
    number, *rest = (
        [_line(part) for part in head.iter(include_text=True) if _line(part)] or [""] if head else [""]
    )
    index = as_int(number.removeprefix("turn "))
    index = position if index is None else index
    if figures := _FIGURES.search(" ".join(rest)):
        return Step(turn_of(index, figures["wall"], figures, **texts), calls)
    return Step(Turn.model_validate({"turn_index": index, **texts}), calls)


def _parts(block: LexborNode) -> tuple[str, str, str]:
    """The role tag, the tool's name and the text, which `.text()` would fuse."""
    tag, name, pieces = "", "", []
    for child in block.iter(include_text=True):
        if child.tag == "span" and not tag and child.attributes.get("class") == "role-tag":
            tag = _line(child).lower()
        elif child.tag == "b" and not name:
            name = _line(child)
        else:
            pieces.append("\n" if child.tag == "br" else child.text())
    return tag, name, "".join(pieces)


def _line(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""


def _is_web_archive(text: str) -> bool:
    return text.startswith(("From:", "MIME-Version:")) and "multipart/related" in text[:2000]


def _unwrapped(data: bytes) -> str:
    parts = email.message_from_bytes(data, policy=email.policy.default).walk()
    payload = next(
        (part.get_payload(decode=True) for part in parts if part.get_content_type() == "text/html"), None
    )
    return decode(payload) or "" if isinstance(payload, bytes) else ""
