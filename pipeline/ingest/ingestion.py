"""One call of `ingest`: find the files, and have those read that are due."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.ingest.benchmarks.baselines import KERNELBENCH_RESULTS, is_baseline_name
from pipeline.ingest.reading.decoding import decode
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.stamps import PARSER_VERSION, is_current, state_of
from pipeline.ingest.reading.walk import MEMBER_MARK, Found, walk
from pipeline.problem_files import problem_files
from pipeline.progress import Progress, silent
from pipeline.store import Snapshot, Store, Transaction
from pipeline.store.layout import STAMPS, Stamp
from schemas import Source, SourceStatus
from schemas.ids import text_id

_TABLE_FORMATS = ("table", "results-table")


@dataclass(frozen=True)
class IngestReport:
    sources: list[Source]
    """The row of `sources` for every file found, changed or not."""
    files_read: int
    """How many of them were new or had changed."""
    runs: int
    """How many runs the warehouse now holds."""
    runs_found: int = 0
    """How many of those these files tell of."""
    runs_matched: int | None = None
    """How many of these have their reference from the folder of problems, if one was given."""

    @property
    def rejected(self) -> list[Source]:
        return [source for source in self.sources if source.status is SourceStatus.REJECTED]

    @property
    def failed(self) -> bool:
        """Whether a file was rejected, or there were tables and no run came of anything."""
        has_tables = any(source.format in _TABLE_FORMATS for source in self.sources)
        return bool(self.rejected) or (has_tables and not self.runs_found)


def ingest(store: Store, paths: Sequence[Path], options: Options, progress: Progress) -> IngestReport:
    if missing := [str(path) for path in paths if not path.exists() and not path.is_symlink()]:
        raise UsageError(f"No such file or folder: {', '.join(missing)}")
    with store.write() as transaction:
        files = {found.path: found for found in walk(paths)}
        stamps = {row["path"]: Stamp(**row) for row in transaction.rows(STAMPS)}
        files_read = _read(transaction, _due(transaction, files, stamps, options), stamps, progress)
        rows = (row for row in transaction.rows("sources") if row["path"].partition(MEMBER_MARK)[0] in files)
        listed = sorted((Source(**row) for row in rows), key=lambda source: source.path)
        source_ids, told = {source.source_id for source in listed}, transaction.rows("run_sources")
        run_ids = {row["run_id"] for row in told if row["source_id"] in source_ids}
        matched = _matched(transaction, run_ids, Path(options.problems)) if options.problems else None
        return IngestReport(listed, files_read, transaction.count("runs"), len(run_ids), matched)


def read_results_again(store: Store) -> None:
    """Reads the results that draw on baseline files again, after one of those files was removed."""
    with store.write() as transaction:
        read_again(transaction, _drawing_on_baselines(transaction))


def read_again(transaction: Transaction, only: Collection[str] | None = None) -> None:
    """The ingested files that still exist, with the options that they were read with."""
    stamps = {row["path"]: Stamp(**row) for row in transaction.rows(STAMPS)}
    due = {
        path: (Found(Path(path), path), Options.model_validate_json(stamps[path].options))
        for path in sorted(stamps)
        if (only is None or path in only) and Path(path).is_file()
    }
    _read(transaction, due, stamps, silent)


def _read(
    transaction: Transaction,
    due: dict[str, tuple[Found, Options]],
    stamps: dict[str, Stamp],
    progress: Progress,
) -> int:
    if not due:
        return 0
    from pipeline.ingest.intake import Intake  # an unchanged folder needs no parser

    baselines = tuple(Path(path) for path in stamps | due if is_baseline_name(path))
    return Intake(transaction, baselines, progress).take(list(due.values()))


def _matched(snapshot: Snapshot, run_ids: set[str], problems: Path) -> int:
    ids = {text_id(decode(problem.file.read_bytes()) or "") for problem in problem_files(problems)}
    ids |= {
        row["reference_id"]
        for row in snapshot.rows("problems", ["reference_id", "workloads"])
        if row["workloads"]
    }
    return sum(
        row["reference_id"] in ids for row in snapshot.rows("runs", ["reference_id"], ("run_id", run_ids))
    )


def _drawing_on_baselines(snapshot: Snapshot) -> set[str]:
    results = snapshot.rows("sources", ["path"], ("format", [KERNELBENCH_RESULTS]))
    return {row["path"].partition(MEMBER_MARK)[0] for row in results}


def _due(
    snapshot: Snapshot, files: dict[str, Found], stamps: dict[str, Stamp], given: Options
) -> dict[str, tuple[Found, Options]]:
    """The files that could give other rows than they did, by path, with the options to read them with."""
    state = cache(state_of)
    options_after = cache(lambda stored: given.over(Options.model_validate_json(stored)))
    due = {}
    for path, found in files.items():
        stamp = stamps.get(path)
        options = options_after(stamp.options if stamp else "{}")
        if not (stamp and is_current(stamp, options, state)):
            due[path] = (found, options)

    # Files that an older parser read, or that were waiting for these baselines, are due though not named.
    outdated = {path for path, stamp in stamps.items() if stamp.parser_version < PARSER_VERSION}
    if any(map(is_baseline_name, due)):
        outdated |= _drawing_on_baselines(snapshot) & stamps.keys()
    for path in sorted(outdated - due.keys()):
        if Path(path).is_file():
            read_options = options_after if path in files else Options.model_validate_json
            due[path] = (Found(Path(path), path), read_options(stamps[path].options))
    return due
