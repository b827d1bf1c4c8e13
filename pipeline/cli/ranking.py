"""The commands that say who is ahead."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.choices import Basis, Metric, Plot
from pipeline.cli import latex
from pipeline.cli.leaderboard import print_leaderboard
from pipeline.cli.messages import say
from pipeline.cli.options import (
    Format,
    Levels,
    Models,
    ProblemSet,
    RowFormat,
    Runs,
    Sweeps,
    WarehouseDir,
    Where,
    existing_warehouse,
    filters,
)
from pipeline.cli.paper import print_for_paper
from pipeline.cli.rows import print_rows, print_table

if TYPE_CHECKING:
    import pyarrow as pa

_NOT_FOR_PEOPLE = ("basis", "metric", "a", "b", "difference_low", "difference_high")

OnBasis = Annotated[
    Basis | None, Option(case_sensitive=False, help="What to go by. By default, verified if anything is.")
]
OnOneBasis = Annotated[
    Basis | None,
    Option(case_sensitive=False, help="What to go by. By default, verified once all runs were tried."),
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="Only verdicts from this device, such as H100 or cpu.")
]
By = Annotated[
    str, Option(metavar="COLUMN", help="Take the values of this column of `runs` in place of models.")
]


def leaderboard(
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Group by this column of `runs`. Repeats. By default, model."),
    ] = None,
    basis: OnBasis = None,
    device: Device = None,
    k: Annotated[int, Option("--k", min=1, help="The k of pass@k.")] = 1,
    problem_set: ProblemSet = None,
    columns: Annotated[
        list[str] | None,
        Option(metavar="FIGURE,...", help="Only these figures, as in fast_1,geomean or claimed_fast_1."),
    ] = None,
    across: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Put this column's values side by side, such as the levels."),
    ] = None,
    run: Runs = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Score the models, with claimed, verified and robust results side by side."""
    table = existing_warehouse(warehouse).leaderboard(
        by=[*(by or ["model"]), *filter(None, [across])],
        where=filters(run, model, level, sweep, where),
        basis=basis,
        device=device,
        k=k,
        problem_set=problem_set,
    )
    if columns or across or style is Format.LATEX:
        print_for_paper(table, style, basis=basis, columns=columns or (), across=across, k=k)
    else:
        print_leaderboard(table, style, k=k, asked_for_claims=basis is Basis.CLAIMED)


def compare(
    a: Annotated[str, Argument(help="A model or a sweep.")],
    b: Annotated[str, Argument(help="Another.")],
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of `runs` that A and B are values of.")
    ] = None,
    basis: OnOneBasis = None,
    problems: Annotated[bool, Option("--problems", help="List the shared problems one by one.")] = False,
    problem_set: ProblemSet = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Pair two models or sweeps by problem, GPU and mode: A's wins, ties and losses, and how sure the gap is."""
    chosen = filters(None, model, level, sweep, where)
    table = existing_warehouse(warehouse).compare(
        a, b, by=by, where=chosen, basis=basis, per_problem=problems, problem_set=problem_set
    )
    if not table.num_rows:
        say(f"{a} and {b} have no problem in common that both have a result on, with the same GPU and mode.")
    print_table(table, style, [name for name in _filled(table) if not name.startswith("left_out")])


def rank(
    metric: Annotated[Metric, Option(case_sensitive=False, help="What to rank by.")] = Metric.CORRECT_RATE,
    pairs: Annotated[bool, Option("--pairs", help="List every pair, with its corrected p-value.")] = False,
    by: By = "model",
    basis: OnOneBasis = None,
    device: Device = None,
    problem_set: ProblemSet = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    style: RowFormat = Format.TABLE,
    warehouse: WarehouseDir = None,
) -> None:
    """Rank every model against every other, on what both attempted. Those that cannot be told apart share a rank."""
    chosen = filters(None, model, level, sweep, where)
    table = existing_warehouse(warehouse).rank(
        by=by, metric=metric, pairs=pairs, where=chosen, basis=basis, device=device, problem_set=problem_set
    )
    if style in (Format.CSV, Format.JSON) or not table.num_rows:
        return print_table(table, style)
    shown = table.select([name for name in _filled(table) if name not in _NOT_FOR_PEOPLE])
    if pairs:
        print_table(shown, style)
    else:
        _print_ranks(shown, style)
    return say(
        f"By {metric}, on the {table['basis'][0]} basis. One is ahead of another if p < 0.05, corrected for all pairs."
        + ("" if pairs else " --pairs lists those. `lead` is over the average one, on what both attempted.")
    )


def plot(
    kind: Annotated[
        Plot, Argument(case_sensitive=False, help="`claimed` is claimed against measured speedups.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="A .pdf, .svg or .png file.")],
    by: By = "model",
    basis: OnOneBasis = None,
    device: Device = None,
    problem_set: ProblemSet = None,
    model: Models = None,
    level: Levels = None,
    sweep: Sweeps = None,
    where: Where = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Draw a figure for one column of a paper. It can be read in grey too."""
    chosen = filters(None, model, level, sweep, where)
    file = existing_warehouse(warehouse).plot(
        kind, out, by=by, where=chosen, basis=basis, device=device, problem_set=problem_set
    )
    say(f"Wrote {file}.")


def _filled(table: "pa.Table") -> list[str]:
    """The columns to show. It leaves out those that say nothing, such as a baseline that no row has."""
    empty = [name for name in ("device", "baseline") if table[name].null_count == table.num_rows]
    counts = [name for name in table.column_names if name.startswith("inconclusive")]
    empty += [] if any(any(table[name].to_pylist()) for name in counts) else counts
    return [name for name in table.column_names if name not in empty]


def _print_ranks(table: "pa.Table", style: Format) -> None:
    """Prints the ranking, with each side's best and worst rank as one range."""
    rows = table.to_pylist()
    for row in rows:
        row["rank"] = "–".join(map(str, sorted({row["rank"], row.pop("worst_rank")})))
    if style is not Format.LATEX:
        return print_rows(list(rows[0]), (list(row.values()) for row in rows), style)
    has_one_board = len({(row.get("device"), row.get("baseline")) for row in rows}) == 1
    best = {"lead": rows[0]["lead"]} if has_one_board and len({row["lead"] for row in rows}) > 1 else {}
    columns = [
        latex.column_of(name.capitalize(), [row[name] for row in rows], best=best.get(name))
        for name in rows[0]
        if name not in ("tied_with", "left_out")
    ]
    return print(*latex.tabular(columns), sep="\n")
