"""The input formats. A new one is a module with `recognises` and `read`, and a line in FORMATS."""

from typing import Protocol

from pipeline.ingest.accounts.account import Reading
from pipeline.ingest.agents import claude_code, codex, codex_exec, gemini_cli, inspect_eval, opencode
from pipeline.ingest.benchmarks.baselines import KERNELBENCH_RESULTS
from pipeline.ingest.formats import (
    atif,
    chat,
    companion,
    definition_file,
    gpumode_export,
    gpumode_files,
    kernel_table,
    kernelbench_com_run,
    kernelbench_kernel,
    kernelbench_results,
    popcorn_analysis,
    popcorn_html,
    popcorn_relabels,
    popcorn_results,
    popcorn_scrape,
    popcorn_trajectory,
    problem_part,
    published,
    results_table,
    solution_file,
    trace_lines,
)
from pipeline.ingest.reading.document import Document

ARCHIVE = "archive"
COMPANION = "companion"


class Format(Protocol):
    def recognises(self, document: Document) -> bool: ...

    def read(self, document: Document) -> Reading: ...


FORMATS: dict[str, Format] = {
    "inspect-eval": inspect_eval,
    "published": published,
    "kernelbench-kernel": kernelbench_kernel,
    "kernelbench-com": kernelbench_com_run,
    "definition": definition_file,
    "solution": solution_file,
    "solution-traces": trace_lines,
    "gpumode": gpumode_files,
    "gpumode-export": gpumode_export,
    "popcorn-html": popcorn_html,
    "popcorn-trajectory": popcorn_trajectory,
    "popcorn-relabels": popcorn_relabels,
    KERNELBENCH_RESULTS: kernelbench_results,
    "atif": atif,
    "codex": codex,
    "codex-exec": codex_exec,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
    "claude-code": claude_code,
    COMPANION: companion,
    "table": kernel_table,
    "chat": chat,
    "popcorn-scrape": popcorn_scrape,
    "popcorn-results": popcorn_results,
    "popcorn-analysis": popcorn_analysis,
    "results-table": results_table,
    "problem-part": problem_part,
}
"""By the name that `sources.format` shows. The first that recognises a file reads it."""
