"""Some runs with all of their rows, scrubbed. Publishing holds one batch at a time."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.analytics.database import Row
from pipeline.ingest.assembling.assembly import RUN_TABLES
from pipeline.publish.configs import MOST_RESULT_CHARS
from pipeline.publish.scrub import Scrubber
from pipeline.store import Snapshot
from schemas import TABLES, Harness, arrow_schema
from schemas.tables import OF_A_VERIFICATION


class Batch:
    def __init__(
        self,
        snapshot: Snapshot,
        scrubber: Scrubber,
        own_rows: dict[str, pa.Table],
        sent: set[str],
        omitted: Collection[Harness],
    ) -> None:
        """`sent` are the ids of the code, files and verifications that this split already has. It grows.

        The runs of the `omitted` harnesses go without their references, and without the prompts and counterexamples
        that quote those.
        """
        self._snapshot, self._scrubber, self._sent = snapshot, scrubber, sent
        self.tables = own_rows
        """The rows that are still to be written, by table."""
        runs, calls = own_rows["runs"], own_rows["tool_calls"]
        self.kernels = self._shared("kernels", "kernel_id", _ids(runs["final_kernel_id"], calls["kernel_id"]))
        self._omitted = omitted
        prompts, shown = self.tables["prompts"], runs.filter(pc.invert(_is_of(runs, omitted)))
        self.tables["prompts"] = prompts.filter(pc.is_in(prompts["run_id"], shown["run_id"]))
        self.problems = self._shared("problems", "reference_id", _ids(shown["reference_id"]))
        self._shared("problem_sets", "problem_set_id", _ids(runs["problem_set_id"]))
        self._shared("sources", "source_id", _ids(self.tables["run_sources"]["source_id"]))

    @cached_property
    def runs(self) -> dict[str, Row]:
        return {row["run_id"]: row for row in self.tables["runs"].to_pylist()}

    def of_run(self, table: str, run_id: str) -> list[Row]:
        rows: list[Row] = (
            self.tables[table].take(pa.array(self._positions[table, run_id], pa.int64())).to_pylist()
        )
        return rows

    def reference_of(self, run_id: str) -> str | None:
        problem = self.problems.get(self.runs[run_id]["reference_id"])
        return problem["source"] if problem else None

    def add_verifications(self, ids: Collection[str]) -> None:
        for table in ("verifications", *OF_A_VERIFICATION):
            self._shared(table, "verification_id", ids)
        verifications, scripts = self.tables["verifications"], self.tables["counterexamples"]
        shown = verifications.filter(pc.invert(_is_of(verifications, self._omitted)))["verification_id"]
        self.tables["counterexamples"] = scripts.filter(pc.is_in(scripts["verification_id"], shown))

    @cached_property
    def _positions(self) -> defaultdict[tuple[str, str], list[int]]:
        positions = defaultdict(list)
        for table in ("prompts", "turns", "tool_calls"):
            for position, run_id in enumerate(self.tables[table]["run_id"].to_pylist()):
                positions[table, run_id].append(position)
        return positions

    def _shared(self, table: str, column: str, ids: Collection[str]) -> dict[str, Row]:
        stored = _stored(self._snapshot, table, column, ids)
        is_new = pa.array([f"{table} {i}" not in self._sent for i in stored[column].to_pylist()], pa.bool_())
        self._sent.update(f"{table} {i}" for i in ids)
        new, old = (
            scrubbed(table, stored.filter(mask), self._scrubber, count=mask is is_new)
            for mask in (is_new, pc.invert(is_new))
        )
        self.tables[table] = new
        return {row[column]: row for rows in (new, old) for row in rows.to_pylist()}


def own_rows_of(snapshot: Snapshot, scrubber: Scrubber, run_ids: Sequence[str]) -> dict[str, pa.Table]:
    """The rows that these runs share with no other, by table. They can be made ahead, in any thread."""
    tables = {name: scrubber.table(_stored(snapshot, name, "run_id", run_ids)) for name in RUN_TABLES}
    return tables | {"tool_calls": _capped(tables["tool_calls"])}


def _stored(snapshot: Snapshot, table: str, column: str, ids: Collection[str]) -> pa.Table:
    empty = arrow_schema(TABLES[table]).empty_table()
    return pa.concat_tables([empty, *snapshot.scan(table, where=(column, ids))])


def scrubbed(table: str, rows: pa.Table, scrubber: Scrubber, *, count: bool) -> pa.Table:
    if table == "problems":  # that folder is the publisher's own
        position = rows.schema.get_field_index("blob_folder")
        rows = rows.set_column(position, "blob_folder", pa.nulls(rows.num_rows, pa.string()))
    clean = scrubber.table(rows, count=count)
    if table != "kernels":
        return clean
    changed = pc.not_equal(clean["source"], rows["source"])
    if rows["files"].null_count < rows.num_rows:
        pairs = zip(clean["files"].to_pylist(), rows["files"].to_pylist(), strict=True)
        changed = pc.or_(changed, pa.array([ours != theirs for ours, theirs in pairs]))
    return clean.append_column("scrubbed", changed)


def _is_of(rows: pa.Table, harnesses: Collection[Harness]) -> pa.ChunkedArray:
    return pc.is_in(rows["harness"].fill_null(Harness.KERNELBENCH), pa.array(list(harnesses), pa.string()))


def _capped(calls: pa.Table) -> pa.Table:
    """Cuts long results short. It comes after scrubbing, since half a secret might not be recognised."""
    cut = pc.greater(pc.utf8_length(calls["result"]), MOST_RESULT_CHARS).fill_null(False)
    results = pc.utf8_slice_codeunits(calls["result"], 0, MOST_RESULT_CHARS)
    return (
        calls.drop_columns("result").append_column("result", results).append_column("result_truncated", cut)
    )


def _ids(*columns: pa.ChunkedArray) -> set[str]:
    return {value for column in columns for value in column.drop_null().to_pylist()}
