"""Filling the templates."""

from functools import cache
from pathlib import Path

import jinja2

from pipeline import formatting
from pipeline.report import code, links, words

SUMMARY_PAGES = {
    "index": "Overview",
    "leaderboard": "Leaderboard",
    "failures": "Failures",
    "problems": "Problems",
    "runs": "Runs",
}


def write_page(site: Path, address: str, template: str, **values: object) -> None:
    root = "../" * address.count("/")
    page = _templates().get_template(f"{template}.html.jinja").render(page=template, root=root, **values)
    (site / address).write_text(page, encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: "" if value is None else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        pages=SUMMARY_PAGES,
        tag=links.tag,
        runs_with=links.runs_with,
        run_page=links.run_page,
        problem_page=links.problem_page,
        kernel_page=links.kernel_page,
        script_file=links.script_file,
        difference=code.difference,
        formatting=formatting,
        terms=words.TERMS,
        standings=words.STANDINGS,
        fewest_for_interval=words.FEWEST_FOR_INTERVAL,
    )
    environment.filters.update(
        numbered=code.numbered,
        pointing=code.pointing,
        percent=formatting.percent,
        times=formatting.times,
        number=formatting.number,
        # A report is shared, and folders can hold people's names.
        file_name=lambda path: path.rpartition("/")[2],
        words=lambda name: (name or "").replace("_", " "),
    )
    return environment
