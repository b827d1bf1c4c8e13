"""One run, in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.syntax import Syntax
from rich.text import Text

from pipeline.cli.options import Format
from pipeline.cli.rows import cell, console, print_rows
from pipeline.formatting import clock, number, printable, sizes

if TYPE_CHECKING:
    from pipeline.analytics.story import Story

CALL_COLUMNS = ("turn", "tool", "kernel", "harness", "verdict", "cause", "evidence")


def call_rows(story: "Story") -> Iterator[tuple[object, ...]]:
    for call in (call for turn in story.turns for call in turn["calls"]):
        yield (
            call["turn_index"],
            call["tool"],
            (call["kernel_id"] or "")[:8],
            {True: "ok", False: "failed", None: ""}[call["ok"]],
            "; ".join(map(_brief, story.verdicts_of(call["kernel_id"])[:1])),
            call["cause"] and f"{call['cause']} ({call['blame']})",
            call["evidence"] and call["evidence"][:140],
        )


def print_story(story: "Story", *, code: bool) -> None:
    run, out = story.run, console()

    def line(label: str, *parts: object) -> None:
        if text := " · ".join(cell(part) for part in parts if part):
            out.print(Text.assemble((f"{label:<10}", "bold"), text))

    def amount(column: str, unit: str) -> str | None:
        return None if run[column] is None else number(run[column]) + unit

    line(
        "Run",
        run["run_id"],
        run["model"],
        run["problem_name"],
        run["level"] and f"level {run['level']}",
        run["sweep"],
        run["harness"],
    )
    line("Effort", amount("n_turns", " turns"), amount("tokens_total", " tokens"), amount("wall_s", " s"))
    line(
        "Claimed",
        run["claimed_outcome"] or "nothing",
        amount("claimed_runtime_us", " μs"),
        amount("claimed_speedup", "x"),
        run["hardware"],
    )
    for verdict in story.verdicts_of(run["final_kernel_id"]):
        times = (
            verdict["speedup"]
            and f"{cell(verdict['runtime_us'])} μs against {cell(verdict['ref_runtime_us'])} μs, "
            f"timed by {clock(verdict['clock'])}"
        )
        line("Measured", _brief(verdict), times, verdict["device"], verdict["detail"])
    if not story.verdicts_of(run["final_kernel_id"]):
        line(
            "Measured",
            "not verified yet" if run["final_kernel_id"] else "there is no submitted kernel to verify",
        )
    for counterexample in story.counterexamples:
        line("Breaks", counterexample["kind"], counterexample["description"])
    if story.ending:
        line("Ended by", f"{story.ending['cause']} ({story.ending['blame']})", story.ending["evidence"])
    line("Behaviour", *(flag.replace("_", " ") for flag in story.behaviours))
    line("Sources", *(source["path"] for source in story.sources))
    for verdict in story.verdicts_of(run["final_kernel_id"]):
        if workloads := story.workloads_of(verdict):
            out.print()
            print_workloads(workloads, verdict["device"])
    if calls := list(call_rows(story)):
        out.print()
        print_rows(CALL_COLUMNS, iter(calls), Format.TABLE)
    if story.findings:
        out.print()
        rows = (
            (first["severity"], first["metric"], count, first["printed"], first["explanation"])
            for first, count in story.grouped_findings()
        )
        print_rows(("finding", "metric", "times", "printed", "explanation"), rows, Format.TABLE)
    if code and (kernel := story.kernels.get(run["final_kernel_id"])):
        out.print()
        out.print(Syntax(printable(kernel["source"]), "python", theme="ansi_dark", word_wrap=True))
        for file in kernel["files"] or ():
            out.print(Text(printable(file["path"]), "bold"))
            language = "python" if file["path"].endswith(".py") else "cuda"
            out.print(Syntax(printable(file["source"]), language, theme="ansi_dark", word_wrap=True))


def print_workloads(measurements: Sequence[Mapping[str, Any]], device: str) -> None:
    shown = ("verdict", "claimed_runtime_us", "runtime_us", "ref_runtime_us", "speedup", "speedup_floor")
    columns = [name for name in shown if any(row.get(name) for row in measurements)]
    rows = (
        (row["workload_id"], sizes(row["axes"]), *(row[name] for name in columns)) for row in measurements
    )
    print_rows(("workload", f"on {device}", *columns), rows, Format.TABLE)


def _brief(verdict: dict[str, Any]) -> str:
    if not verdict["speedup"]:
        return f"{verdict['verdict']} ({verdict['reason']})"
    interval = f"[{verdict['speedup_low']:.2f}–{verdict['speedup_high']:.2f}]"
    floor = "unproven" if verdict["speedup_floor"] is None else f"floor {verdict['speedup_floor']:.2f}x"
    return " ".join([f"verified {verdict['speedup']:.2f}x", interval, floor, *verdict["labels"]])
