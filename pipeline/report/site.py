"""Writing the site."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

from pipeline.analytics.database import Database, Row
from pipeline.analytics.scores import Selection
from pipeline.analytics.story import stories
from pipeline.output import replacing
from pipeline.progress import Progress
from pipeline.report.links import problem_page
from pipeline.report.pages import SUMMARY_PAGES, write_page
from pipeline.report.run_pages import RunPage, write_run_pages
from pipeline.workers import in_order

_RUNS_PER_QUERY = 1000
_RUNS_PER_TASK = 25
_FEWEST_RUNS_FOR_WORKERS = 300  # below this, starting them takes longer than the work


def write_report(database: Database, out: Path, selection: Selection, progress: Progress) -> Path:
    from pipeline.report.summary import Summary  # the workers start sooner without the charts' libraries

    database.keep("kernel_verdicts", "findings", "failures", "run_failures", "behaviours")
    summary = Summary(database, selection)
    with replacing(out, "report") as draft:
        for asset in (files(__package__) / "static").iterdir():
            (draft / asset.name).write_bytes(asset.read_bytes())
        for folder in ("runs", "problems", "kernels"):
            (draft / folder).mkdir()
        for name in SUMMARY_PAGES:
            write_page(draft, f"{name}.html", name, summary=summary)
        for problem in summary.problems:
            write_page(draft, problem_page(problem.key), "problem", problem=problem)
        write, tasks, done = partial(write_run_pages, draft), _tasks(database, summary.runs), 0
        is_large = len(summary.runs) >= _FEWEST_RUNS_FOR_WORKERS
        for written in in_order(write, tasks) if is_large else map(write, tasks):
            done += written
            progress(done, len(summary.runs))
    return out / "index.html"


def _tasks(database: Database, runs: list[Row]) -> Iterator[list[RunPage]]:
    first_with = {run["final_kernel_id"]: run["run_id"] for run in reversed(runs)}
    for start in range(0, len(runs), _RUNS_PER_QUERY):
        listed = {run["run_id"]: run for run in runs[start : start + _RUNS_PER_QUERY]}
        pages = [
            RunPage(story, listed[run["run_id"]], first_with[run["final_kernel_id"]] == run["run_id"])
            for story in stories(database, list(listed))
            for run in [story.run]
        ]
        yield from (pages[n : n + _RUNS_PER_TASK] for n in range(0, len(pages), _RUNS_PER_TASK))
