"""The Python API: one method for each command that uses a warehouse.

Each method imports its own stage, so that a machine needs only the packages of the stages that it runs.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import pyarrow as pa

from pipeline.choices import Basis, DecimalMark, Metric, Plot, Severity
from pipeline.errors import UsageError
from pipeline.progress import Progress, silent
from pipeline.runs import Filters, listed, resolve, with_present_ids
from pipeline.store import Snapshot, Store
from pipeline.store.layout import MANIFEST, Rename
from schemas import Harness, Verification, arrow_schema

if TYPE_CHECKING:
    from pipeline.analytics.database import Database
    from pipeline.analytics.scores import Selection
    from pipeline.analytics.story import Story
    from pipeline.export import ExportReport
    from pipeline.ingest.editing.removal import Removal
    from pipeline.ingest.editing.repair import RepairReport
    from pipeline.ingest.editing.transfer import MergeReport
    from pipeline.ingest.ingestion import IngestReport
    from pipeline.publish import PublishReport
    from reverify import Settings

T = TypeVar("T")
PathLike = str | os.PathLike[str]


class Warehouse:
    """The warehouse at `path`, else at `PIPELINE_WAREHOUSE`, else in `./warehouse`.

    `where` arguments choose runs: they map columns of `runs` to the values that these may have.
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self.path = Path(path or os.environ.get("PIPELINE_WAREHOUSE") or "warehouse")
        self._store = Store(self.path)

    def ingest(
        self,
        *paths: PathLike,
        problems: PathLike | None = None,
        model: str | None = None,
        sweep: str | None = None,
        precision: str | None = None,
        hardware: str | None = None,
        harness: str | None = None,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        constants: Mapping[str, object] | None = None,
        decimal: str | None = None,
        progress: Progress = silent,
    ) -> "IngestReport":
        """Read files, folders and archives. A file that cannot be read is listed in the report, not raised."""
        from pipeline.ingest.ingestion import ingest
        from pipeline.ingest.reading.options import options_from

        defaults = {
            "model": model,
            "sweep": sweep,
            "precision": precision,
            "hardware": hardware,
            "harness": harness,
        }
        folder = Path(problems) if problems else None
        mark = _choice(DecimalMark, decimal) if decimal else None
        options = options_from(defaults, folder, columns or {}, units or {}, constants or {}, mark)
        return ingest(self._store, [Path(path) for path in paths], options, progress)

    def reverify(
        self,
        *,
        gpus: Sequence[int] | Literal["all"] = (),
        scheduler: str | None = None,
        where: Filters | None = None,
        all_attempts: bool = False,
        limit: int | None = None,
        force: bool = False,
        settings: "Settings | None" = None,
        progress: Progress = silent,
    ) -> list[Verification]:
        """Verify what is pending on these GPUs, or else on the CPU. On a cluster, `gpus="all"` takes the workers'."""
        from pipeline.verdicts.plan import Plan

        with closing(Plan(self._store, gpus, scheduler, settings)) as plan:
            return plan.run(plan.tasks(where, all_attempts=all_attempts, force=force)[:limit], progress)

    def pending(
        self,
        *,
        gpus: Sequence[int] | Literal["all"] = (),
        scheduler: str | None = None,
        where: Filters | None = None,
        all_attempts: bool = False,
        limit: int | None = None,
        force: bool = False,
        settings: "Settings | None" = None,
    ) -> pa.Table:
        """What `reverify` would verify with the same arguments."""
        from pipeline.verdicts.plan import Plan, as_table

        with closing(Plan(self._store, gpus, scheduler, settings)) as plan:
            return as_table(plan.tasks(where, all_attempts=all_attempts, force=force)[:limit])

    def sql(
        self, query: str, parameters: Sequence[object] | None = None, *, where: Filters | None = None
    ) -> pa.Table:
        """Run DuckDB's SQL, or the named query of that name, over the tables and views of the chosen runs."""
        from pipeline.analytics.catalogue import names_in, text_of
        from pipeline.analytics.selection import condition

        sql = text_of("questions", query) if query in names_in("questions") else query
        chosen = self._filters(where)

        def answer(database: "Database") -> pa.Table:
            if chosen:
                database.restrict(*condition(chosen))
            return database.table(sql, parameters)

        return self._ask(answer)

    def audit(
        self, *, where: Filters | None = None, severity: Sequence[str] = (), summary: bool = False
    ) -> pa.Table:
        """The findings, gravest first. `summary` counts them by rule and metric, with one example each."""
        from pipeline.analytics.listings import audit

        chosen, severities = self._filters(where), [_choice(Severity, name) for name in severity]
        return self._ask(lambda database: audit(database, chosen, severities, summary=summary))

    def failures(
        self, *, where: Filters | None = None, terminal: bool = False, each: bool = False
    ) -> pa.Table:
        """Failed calls counted by cause. `terminal` takes each failed run's one cause, and `each` lists them."""
        from pipeline.analytics.listings import failures

        chosen = self._filters(where)
        return self._ask(lambda database: failures(database, chosen, terminal=terminal, each=each))

    def leaderboard(
        self,
        *,
        by: Sequence[str] = ("model",),
        where: Filters | None = None,
        basis: str | None = None,
        device: str | None = None,
        k: int = 1,
        problem_set: PathLike | None = None,
    ) -> pa.Table:
        """One row per group and device. It has only the claimed columns if nothing chosen has a verdict."""
        from pipeline.analytics.leaderboard import leaderboard

        if k < 1:
            raise UsageError("k is at least 1.")
        selection = self._selection(where, basis, device, problem_set)
        groups = [by] if isinstance(by, str) else by
        return self._ask(lambda database: leaderboard(database, by=groups, selection=selection, k=k))

    def compare(
        self,
        a: str,
        b: str,
        *,
        by: str | None = None,
        where: Filters | None = None,
        basis: str | None = None,
        per_problem: bool = False,
        problem_set: PathLike | None = None,
    ) -> pa.Table:
        """Two models or sweeps, or two values of the column `by`, paired by problem, GPU and mode."""
        from pipeline.analytics.comparison import compare

        selection = self._selection(where, basis, None, problem_set)
        return self._ask(lambda db: compare(db, a, b, by=by, selection=selection, per_problem=per_problem))

    def rank(
        self,
        *,
        by: str = "model",
        metric: str = "correct_rate",
        pairs: bool = False,
        where: Filters | None = None,
        basis: str | None = None,
        device: str | None = None,
        problem_set: PathLike | None = None,
    ) -> pa.Table:
        """One row per model, with its rank and its ties. `pairs` gives each two, with corrected p-values."""
        from pipeline.analytics.ranking import rank

        selection, on = self._selection(where, basis, device, problem_set), _choice(Metric, metric)
        return self._ask(lambda database: rank(database, by=by, metric=on, selection=selection, pairs=pairs))

    def plot(
        self,
        kind: str,
        out: PathLike,
        *,
        by: str = "model",
        where: Filters | None = None,
        basis: str | None = None,
        device: str | None = None,
        problem_set: PathLike | None = None,
    ) -> Path:
        """Draw `fast_p`, `turns`, `cost` or `claimed` for one column of a paper, as PDF, SVG or PNG."""
        from pipeline.plots import write_plot

        selection, plot = self._selection(where, basis, device, problem_set), _choice(Plot, kind)
        return self._ask(lambda database: write_plot(database, plot, Path(out), by, selection))

    def show(self, run: str) -> "Story":
        """Everything about the run whose id starts so."""
        from pipeline.analytics.story import stories

        return self._ask(lambda database: stories(database, resolve(database.snapshot, [run]))[0])

    def report(
        self,
        out: PathLike,
        *,
        where: Filters | None = None,
        problem_set: PathLike | None = None,
        progress: Progress = silent,
    ) -> Path:
        """Write a static site, and return its first page."""
        from pipeline.report import write_report

        selection = self._selection(where, None, None, problem_set)
        return self._ask(lambda database: write_report(database, Path(out), selection, progress))

    def publish(
        self,
        out: PathLike,
        *,
        where: Filters | None = None,
        license: str | None = None,
        repo: str | None = None,
        public: bool = False,
        basis: str = "verified",
        atif: bool = False,
        omit_references: Sequence[str] = (),
        progress: Progress = silent,
    ) -> "PublishReport":
        """Write a HuggingFace dataset folder, and upload it if `repo` is given."""
        from pipeline.publish import check_upload, upload, write_dataset
        from pipeline.publish.dataset import Choices
        from pipeline.publish.licences import licence_id

        chosen = self._filters(where)
        omitted = frozenset(_choice(Harness, name.lower()) for name in omit_references)
        choices = Choices(license and licence_id(license), _choice(Basis, basis), atif, omitted)
        if choices.basis is Basis.ROBUST:
            raise UsageError(
                "The basis of a dataset is verified or claimed. Its positive examples are robust anyway."
            )
        if repo:
            check_upload(repo)
        written = self._ask(lambda database: write_dataset(database, Path(out), chosen, choices, progress))
        return upload(written, repo, public=public) if repo else written

    def export(self, out: PathLike, *, where: Filters | None = None) -> "ExportReport":
        """Write our measurements as trace lines of SOL-ExecBench and flashinfer-bench, and as GPU MODE's keys."""
        from pipeline.export import export

        chosen = self._filters(where)
        return self._ask(lambda database: export(database, Path(out), chosen))

    def merge(self, other: PathLike) -> "MergeReport":
        """Take in another warehouse's runs and verifications. The other one is not changed."""
        from pipeline.ingest.editing.transfer import merge

        if not Path(other, MANIFEST).is_file():
            raise UsageError(f"{other} is not a warehouse: it has no {MANIFEST}.")

        def take(snapshot: Snapshot) -> "MergeReport":
            with self._store.write() as transaction:
                return merge(transaction, snapshot)

        return Store(Path(other)).read(take)

    def repair(self) -> "RepairReport":
        """Rebuild damaged parts from what the warehouse still holds, and from the ingested files that still exist."""
        from pipeline.ingest.editing.repair import repair

        return repair(self._store)

    def remove(
        self, *runs: str, sweep: str | None = None, model: str | None = None, source: PathLike | None = None
    ) -> int:
        """Take out these runs, and those that meet all other conditions. Returns how many. Verifications stay."""
        from pipeline.ingest.editing.removal import remove
        from pipeline.ingest.ingestion import read_results_again

        with self._store.write() as transaction:
            remove(transaction, removal := _removal(transaction, runs, sweep, model, source))
        if removal.has_baselines:
            read_results_again(self._store)
        return len(removal.run_ids)

    def removals(
        self, *runs: str, sweep: str | None = None, model: str | None = None, source: PathLike | None = None
    ) -> pa.Table:
        """The runs that `remove` would take out with the same arguments."""
        return self._store.read(
            lambda snapshot: listed(snapshot, _removal(snapshot, runs, sweep, model, source).run_ids)
        )

    def rename(self, column: str, old: str, new: str, *, dry_run: bool = False) -> int:
        """Show a model, sweep or hardware under a new name, in later ingests too. Returns how many runs change."""
        from pipeline.ingest.editing.renames import rename, runs_to_rename

        if dry_run:
            return len(self._store.read(lambda snapshot: runs_to_rename(snapshot, column, old, new)))
        with self._store.write() as transaction:
            return rename(transaction, column, old, new)

    def renames(self) -> pa.Table:
        """The aliases that `rename` has stored."""
        from pipeline.ingest.editing.renames import renames_in

        return pa.Table.from_pylist(list(map(vars, self._store.read(renames_in))), arrow_schema(Rename))

    def _filters(self, where: Filters | None) -> Filters:
        return self._store.read(lambda snapshot: with_present_ids(snapshot, where))

    def _selection(
        self, where: Filters | None, basis: str | None, device: str | None, problem_set: PathLike | None
    ) -> "Selection":
        from pipeline.analytics.scores import Selection

        on, folder = _choice(Basis, basis) if basis else None, Path(problem_set) if problem_set else None
        return Selection(self._filters(where), on, device, folder)

    def _ask(self, question: Callable[["Database"], T]) -> T:
        from pipeline.analytics.database import ask

        return ask(self._store, question)


def _removal(
    snapshot: Snapshot, runs: Sequence[str], sweep: str | None, model: str | None, source: PathLike | None
) -> "Removal":
    from pipeline.ingest.editing.removal import plan_removal

    filters = {column: [name] for column, name in (("sweep", sweep), ("model", model)) if name}
    return plan_removal(snapshot, runs, filters, Path(source) if source else None)


def _choice(choices: Callable[[str], T], name: str) -> T:
    try:
        return choices(name)
    except ValueError as error:
        raise UsageError(f"{error}.") from None
