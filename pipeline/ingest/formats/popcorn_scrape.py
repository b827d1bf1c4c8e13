"""A PopcornBench run page as plain text, in any scraper's style. Any part may be missing."""

import re
from itertools import pairwise

from pipeline.ingest.accounts.account import Exactness, Reading
from pipeline.ingest.popcorn.accounts import page_reading
from pipeline.ingest.popcorn.characters import normalised
from pipeline.ingest.popcorn.markers import LineMarker
from pipeline.ingest.popcorn.page import FINAL_KERNEL, TITLE, Page, stated_size
from pipeline.ingest.popcorn.scraped_header import read_header
from pipeline.ingest.popcorn.scraped_turns import HEADER, Start, find_starts, read_turn
from pipeline.ingest.reading.document import Document
from schemas import SourceStatus

_REFERENCE = LineMarker(r"reference PyTorch source \(the prompt the agent sees\)[ \t]*\n?")
_FINAL_KERNEL = re.compile(rf"{FINAL_KERNEL}(?: +— +full source, untruncated)?[ \t]*\n?", re.IGNORECASE)
_STATED_TURNS = LineMarker(r"turns / max\s+(\d{1,9}) /")


def recognises(document: Document) -> bool:
    text = normalised(document.text)
    if text.lstrip()[:1] in ("{", "<"):
        return False
    if _REFERENCE.search(text) or any(match["tools"] for match in HEADER.finditer(text)):
        return True
    page = Page()
    read_header(text[:4000], page)
    return bool(page.run.get("problem_name") and page.run.get("badge_outcome") and page.cells)


def read(document: Document) -> Reading:
    readings = [page_reading(parse(text), Exactness.SCRAPE) for text in _pages_in(normalised(document.text))]
    if len(readings) == 1:
        return readings[0]
    accounts = [account for reading in readings for account in reading.accounts]
    said = [
        f"page {number}: {reading.message}" for number, reading in enumerate(readings, 1) if reading.message
    ]
    is_partial = any(reading.status is SourceStatus.PARTIAL for reading in readings)
    return Reading(accounts, SourceStatus.PARTIAL if is_partial else SourceStatus.OK, "; ".join(said) or None)


def _pages_in(text: str) -> list[str]:
    """Several can be pasted into one file. Each has a title, and soon after it the cell that counts its turns."""
    cells = [cell.start() for cell in _STATED_TURNS.finditer(text)]
    before_each = (list(TITLE.finditer(text, max(last, cell - 1000), cell)) for last, cell in pairwise(cells))
    starts = [titles[0].start() for titles in before_each if titles]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


def parse(text: str) -> Page:
    text = normalised(text)
    page = Page()
    stated = _STATED_TURNS.search(text, 0, 4000)
    starts = find_starts(text, int(stated[1]) if stated else None)
    final = _find_final_kernel(text, starts)
    end = final.start() if final else len(text)
    preamble = text[: starts[0].position if starts else end]
    if reference := _REFERENCE.search(preamble):
        page.reference = preamble[reference.end() :]
    read_header(preamble[: reference.start() if reference else None], page)
    whole = stated is not None and stated[1] == "0"
    for start, stop in zip(starts, [*(start.position for start in starts[1:]), end], strict=False):
        step, whole = read_turn(start, text[start.figures.end() : stop])
        page.steps.append(step)
    if final:
        page.final_kernel, page.final_size = text[final.end() :], stated_size(final)
        if not page.final_kernel.strip() and page.final_size.chars:
            page.shortfall = "ends before the final kernel"
    elif not whole:
        page.shortfall = f"ends inside turn {starts[-1].number}" if starts else "ends before the first turn"
    return page


def _find_final_kernel(text: str, starts: list[Start]) -> re.Match[str] | None:
    """The first such heading after the last turn's results. One before them is a quotation."""
    last = starts[-1] if starts else None
    after = last.figures.end() if last else 0
    headings = list(_FINAL_KERNEL.finditer(text, after))
    if last is None or not headings:
        return headings[0] if headings else None
    for heading in headings:
        step, whole = read_turn(last, text[last.figures.end() : heading.start()])
        if whole and step.calls:
            return heading
    has_calls = read_turn(last, text[last.figures.end() :])[0].calls
    return headings[-1] if "FINAL" in last.figures[0] and not has_calls else None
