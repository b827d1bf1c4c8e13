"""The page of each run, and of each submitted kernel, which a problem's page shows in a frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.analytics.database import Row
from pipeline.analytics.story import Story
from pipeline.report.attempts import attempts_of
from pipeline.report.links import kernel_page, run_page, script_file
from pipeline.report.pages import write_page


class RunPage(NamedTuple):
    story: Story
    listed: Row
    """Its row in the list of runs."""
    is_first_with_kernel: bool


def write_run_pages(site: Path, pages: list[RunPage]) -> int:
    for story, listed, is_first_with_kernel in pages:
        kernel = story.kernels.get(story.run["final_kernel_id"])
        values = {"story": story, "listed": listed, "kernel": kernel, "turns": list(_with_changes(story))}
        values["attempts"] = list(attempts_of(story))
        write_page(site, run_page(story.run["run_id"]), "run", **values)
        for number, counterexample in enumerate(story.counterexamples + story.earlier_counterexamples, 1):
            (file := site / script_file(story.run["run_id"], number)).parent.mkdir(exist_ok=True)
            file.write_text(counterexample["script"], encoding="utf-8")
        if kernel and is_first_with_kernel:
            write_page(site, kernel_page(kernel["kernel_id"]), "kernel", kernel=kernel)
    return len(pages)


def _with_changes(story: Story) -> Iterator[Row]:
    """Each call gets the kernel that it carries, and the one before it."""
    previous = None
    for turn in story.turns:
        calls = []
        for call in turn["calls"]:
            kernel = story.kernels.get(call["kernel_id"])
            calls.append(call | {"kernel": kernel, "previous": previous})
            previous = kernel or previous
        yield turn | {"calls": calls}
