"""Reading files and the members of archives, and committing their rows in batches."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.assembling.ledger import Ledger
from pipeline.ingest.benchmarks.baselines import is_baseline_name
from pipeline.ingest.formats import ARCHIVE
from pipeline.ingest.reader import Read, read_files
from pipeline.ingest.reading.archives import MOST_NESTING, Allowance, unpack
from pipeline.ingest.reading.decoding import storable
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.stamps import stamp_of, state_of
from pipeline.ingest.reading.walk import MEMBER_MARK, Found, walk
from pipeline.progress import Progress
from pipeline.store import Transaction
from pipeline.store.layout import STAMPS
from reverify.temporary import temporary_folder
from schemas import Source, SourceStatus
from schemas.ids import content_id

_BATCH_BYTES = 16 * 2**20  # of accounts; about 120 traces
_BATCH_FILES = 2000


class Intake:
    def __init__(self, transaction: Transaction, baselines: tuple[Path, ...], progress: Progress) -> None:
        self._transaction = transaction
        self._ledger = Ledger(transaction)
        self._baselines = baselines
        self._progress = progress
        self._files_due = self._files_read = 0

    def take(self, work: list[tuple[Found, Options]]) -> int:
        """Returns how many files were read, with the members of archives."""
        self._read(work)
        return self._files_read

    def _read(self, work: list[tuple[Found, Options]], allowance: Allowance | None = None) -> set[str]:
        """Returns every path on disk that the reading depended on."""
        self._files_due += len(work)
        batch: list[Read] = []
        inputs: set[str] = set()
        size = 0
        for (found, options), read in zip(work, read_files(work, self._baselines), strict=True):
            if read.source.format == ARCHIVE:
                read = self._read_archive(found, options, read, allowance)
            if allowance:
                inputs.update(read.stamp.inputs)
            batch.append(read)
            size += sum(len(account.payload) for account in read.accounts)
            self._files_read += 1
            self._progress(self._files_read, self._files_due)
            if size > _BATCH_BYTES or len(batch) >= _BATCH_FILES:
                self._commit(batch)
                batch, size = [], 0
        if batch:
            self._commit(batch)
        return inputs

    def _read_archive(self, found: Found, options: Options, read: Read, allowance: Allowance | None) -> Read:
        prefix = found.path + MEMBER_MARK
        with temporary_folder(
            Path(tempfile.gettempdir()), "kernel-trace-archive-", stale_after_s=1
        ) as temporary:
            # Files at the archive's top take their sweep's name from this folder.
            root = Path(temporary, found.file.name.partition(".")[0] or "archive").resolve()
            root.mkdir()
            try:
                if found.path.count(MEMBER_MARK) >= MOST_NESTING:
                    raise UnreadableError(
                        f"archives nested more than {MOST_NESTING} deep; unpack it yourself"
                    )
                unpacked = unpack(found.file, root, allowance := allowance or Allowance(found.file))
            except (UnreadableError, OSError) as error:
                verdict = {"status": SourceStatus.REJECTED, "message": str(error)}
                return read._replace(source=read.source.model_copy(update=verdict))
            home = Found(root, prefix, root, found.archive or found.file)
            members = [home._replace(file=m.file, path=storable(home.path_of(m.file))) for m in walk([root])]
            outside = self._baselines
            self._baselines += tuple(member.file for member in members if is_baseline_name(member.path))
            used = self._read([(member, options) for member in members], allowance)
            self._baselines = outside
        refused = [
            Source(
                source_id=content_id(name),
                path=storable(prefix + name),
                status=SourceStatus.REJECTED,
                message=why,
            )
            for name, why in unpacked.refused.items()
        ]
        if not unpacked.shortfall:
            self._forget_members(prefix, {member.path for member in members})
        self._transaction.delete("sources", ("path", {source.path for source in refused}))
        self._transaction.append("sources", map(vars, refused))
        inputs = sorted(
            {*read.stamp.inputs, *(path for path in used if not path.startswith(str(root.parent)))}
        )
        status = SourceStatus.PARTIAL if unpacked.shortfall else SourceStatus.OK
        source = read.source.model_copy(update={"status": status, "message": unpacked.shortfall})
        return Read(source, stamp_of(found.path, {path: state_of(path) for path in inputs}, options), [], [])

    def _forget_members(self, prefix: str, present: Collection[str]) -> None:
        """Drop what an earlier version of the archive held and this one does not."""
        paths = (row["path"] for row in self._transaction.rows("sources", ["path"]))
        members = (path for path in paths if path.startswith(prefix))
        gone = {
            p for p in members if prefix + p.removeprefix(prefix).partition(MEMBER_MARK)[0] not in present
        }
        if gone:
            self._ledger.replace(gone, [])
            self._transaction.delete("sources", ("path", gone))

    def _commit(self, batch: list[Read]) -> None:
        sources = {read.source.path: read.source for read in batch}
        # If a file has become unreadable, what it said before is kept.
        failed = {r.source.path for r in batch if not r.accounts and self._ledger.at(r.source.path)}
        for row in self._transaction.rows("sources", where=("path", failed)):
            note = (
                f"{sources[row['path']].message or 'holds no run'}; the rows of its earlier content are kept"
            )
            sources[row["path"]] = sources[row["path"]].model_copy(
                update={"source_id": row["source_id"], "message": note}
            )
        self._ledger.replace(
            sources.keys() - failed, [account for read in batch for account in read.accounts]
        )
        sources = {source.path: source for read in batch for source in read.cited} | sources
        stamps = {read.stamp.path: read.stamp for read in batch if MEMBER_MARK not in read.stamp.path}
        for table, rows in (("sources", sources), (STAMPS, stamps)):
            self._transaction.delete(table, ("path", rows.keys()))
            self._transaction.append(table, map(vars, rows.values()))
        self._transaction.commit()
