"""Ingesting at sweep scale: python benchmarks/ingest.py TRACES PAGES [--keep DIR] [--beside CHECKOUT]

TRACES is a folder of real text scrapes and PAGES one of real run pages. With --keep, the warehouses of 1,000 and
10,000 runs stay in DIR, for analytics.py. With --beside, another checkout of this project ingests the same traces.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import process_time

from bs4 import BeautifulSoup
from measuring import cost_of, pipeline, write_sweep

from pipeline import Warehouse
from pipeline.ingest.formats.popcorn_html import parse

BLOCKS = (
    ".site-title, .site-subtitle, .outcome-badge, .tldr-cell, .metric, .ref-source > pre, .turn-head, .block"
)


def with_beautifulsoup(html: str) -> list[str]:
    return [node.get_text() for node in BeautifulSoup(html, "html.parser").select(BLOCKS)]


def best_seconds(read: Callable[[str], object], pages: list[str]) -> float:
    times = []
    for _ in range(3):
        began = process_time()
        for page in pages:
            read(page)
        times.append(process_time() - began)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--beside", type=Path)
    arguments = parser.parse_args()
    if arguments.beside and not (arguments.beside / "pipeline/__main__.py").is_file():
        parser.error(f"{arguments.beside} is not a checkout of this project")
    print(
        f"--help: {min(pipeline('--help') for _ in range(5)).seconds:.2f} s; Python: {cost_of('-c', '').seconds:.2f} s"
    )
    pages = [text for file in arguments.pages.rglob("*.html") if "tldr" in (text := file.read_text())]
    ours, theirs = (best_seconds(read, pages) for read in (parse, with_beautifulsoup))
    print(
        f"{len(pages)} pages: {ours:.3f} s; BeautifulSoup: {theirs:.3f} s, {theirs / ours:.1f} times as long"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1000, 10_000):
            logs, warehouse = Path(scratch, f"logs{count}"), Path(arguments.keep or scratch, str(count))
            write_sweep(arguments.traces, logs, count)
            first, again = (pipeline("ingest", logs, "--warehouse", warehouse) for _ in range(2))
            (runs,) = Warehouse(warehouse).sql("SELECT count(*) FROM runs")[0].to_pylist()
            size = sum(file.stat().st_size for file in logs.iterdir()) / 1e6
            print(f"{count:,} traces, {size:,.0f} MB, {runs:,} runs: {first}; unchanged, again: {again}")
            if arguments.beside:
                command = ("-m", "pipeline", "ingest", logs, "--warehouse", Path(scratch, f"beside{count}"))
                print(f"  {arguments.beside}: {cost_of(*command, folder=arguments.beside)}")


if __name__ == "__main__":
    main()
