"""The leaderboard for people, with a line for each basis. CSV and JSON keep one wide row for each group."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pipeline.choices import Basis
from pipeline.cli.messages import say
from pipeline.cli.options import Format
from pipeline.cli.rows import cell, print_rows, print_table
from pipeline.formatting import bounds, clocks, interval, percent, solved, survivors, times

if TYPE_CHECKING:
    import pyarrow as pa


def print_leaderboard(
    table: "pa.Table", style: Format, *, k: int = 1, asked_for_claims: bool = False
) -> None:
    measured = "verified_n" in table.column_names
    if not measured and table.num_rows and not asked_for_claims:
        say(
            "Nothing here is verified yet, so these are the harness's claims. `pipeline reverify` checks them.",
            "yellow",
        )
    if style in (Format.CSV, Format.JSON):
        return print_table(table, style)
    groups = table.column_names[: table.column_names.index("device")]
    names = [
        *groups,
        "basis",
        "solved",
        "rate",
        "fast_0",
        "fast_1",
        "fast_2",
        f"pass@{k}",
        "geomean",
        "median",
        "note",
    ]
    lines = []
    for row in table.to_pylist():
        for basis in list(Basis)[: 1 if not measured else 3 if row["device"] else 2]:
            repeats = basis is not Basis.CLAIMED and style is Format.TABLE
            labels = ["" if repeats else cell(row[group]) or "(unknown)" for group in groups]
            lines.append([*labels, basis, *_figures(row, basis), _note(row, basis)])
    width = len(names) - (not any(line[-1] for line in lines))
    print_rows(names[:width], (line[:width] for line in lines), style)
    if measured:
        say(
            "Brackets are 95% intervals. Until every run of a group has been tried, its rate is given as the least and "
            "the most that it can be. After that, inconclusive runs are left out."
        )
        if any(table["timed_unproven"].to_pylist()):
            say(
                "A kernel could have forged a time from an unproven clock. `pipeline reverify` measures those again.",
                "yellow",
            )
    if any(table["missing"].to_pylist()):
        say("A problem of the set that has no run counts as failed, as it does in KernelBench.")
    if table.num_rows and not measured and not any(table["claimed_n"].to_pylist()):
        say(
            "No run says whether it was correct. For a table of correct ones, ingest it with --set correct=true."
        )
    return None


def _figures(row: dict[str, Any], basis: Basis) -> list[str]:
    own = {
        name.removeprefix(f"{basis}_"): value for name, value in row.items() if name.startswith(f"{basis}_")
    }

    def bracketed(name: str, spell: Callable[[float | None], str]) -> str:
        ends = interval(own, name, spell)
        return f"{spell(own[name])} [{ends}]" if ends else spell(own[name])

    return [
        solved(row, basis),
        bracketed("correct_rate", percent) or bounds(own, "correct_rate"),
        percent(own["fast_0"]),
        bracketed("fast_1", percent),
        percent(own["fast_2"]),
        percent(own["pass_at_k"]),
        f"{bracketed('geomean', times)} n={own['timed']}" if own["geomean"] else "",
        times(own["median"]),
    ]


def _note(row: dict[str, Any], basis: Basis) -> str:
    correct, decided = row[f"{basis}_correct"], row[f"{basis}_n"]
    notes: list[Any] = []
    if decided and row[f"{basis}_correct_rate"] is None:
        notes.append(f"{correct:,} correct so far")
    elif decided and decided != row[f"{basis}_problems"]:  # the rate is by problem, and this is by run
        notes.append(f"{correct:,} of {decided:,} runs ({percent(correct / decided)})")
    if basis is Basis.CLAIMED:
        unstated = row["runs"] + row["missing"] - decided
        untimed = row["claimed_timed"] and correct - row["claimed_timed"]
        notes += [
            row["missing"] and f"{row['missing']:,} with no run",
            unstated and f"{unstated:,} without a result",
            untimed and f"{untimed:,} correct with no time",
            row["claimed_timed"] and not row["claimed_geomean"] and "speedups over several baselines",
        ]
    elif basis is Basis.VERIFIED:
        notes = [
            row["device"],
            *notes,
            row["untried"] and f"{row['untried']:,} not tried",
            row["inconclusive"] and f"{row['inconclusive']:,} inconclusive",
            clocks(row) and f"timed: {clocks(row)}",
            row["tokens_per_verified"] and f"{row['tokens_per_verified']:,.0f} tokens each",
        ]
    else:
        notes.append(survivors(row))
    return "; ".join(filter(None, notes))
