"""A dataset that `pipeline publish` wrote. Each file of `runs` is read with the other tables of its split."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.ingest.accounts.account import Account, Exactness, Reading, UnreadableError
from pipeline.ingest.accounts.code import kernel_of, problem_of
from pipeline.ingest.reading.document import Document
from pipeline.restore import Restoration
from schemas import (
    TABLES,
    Claim,
    Damage,
    Fidelity,
    Problem,
    ProblemSet,
    Prompt,
    Run,
    SourceFile,
    Spec,
    ToolCall,
    Turn,
)

Row = dict[str, Any]

CONFIG_KEY = b"kernel-trace-pipeline config"
_MEASURES = {"speedup": "x", "runtime_us": "μs", "ref_runtime_us": "μs"}


def recognises(document: Document) -> bool:
    return _config(document) is not None


def read(document: Document) -> Reading:
    if _config(document) != b"runs":
        return Reading()
    try:
        dataset = _Split(document)
    except (pa.ArrowException, OSError) as error:
        raise UnreadableError(f"a table of its dataset cannot be read ({error})") from error
    accounts = [dataset.account(run) for run in dataset.runs]
    whole = all(k in dataset.kernels for run in dataset.runs if (k := run["final_kernel_id"]))
    return Reading.of(accounts, shortfall=None if whole else "the dataset's other tables are not beside it")


def _config(document: Document) -> bytes | None:
    try:
        return (
            (pq.read_schema(document.file).metadata or {}).get(CONFIG_KEY)
            if document.head[:4] == b"PAR1"
            else None
        )
    except pa.ArrowException:
        return None


class _Split:
    """One split of a published dataset.

    The ids of code are computed again, since scrubbing may have changed the text and the file cannot be trusted.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self.runs: list[Row] = pq.ParquetFile(document.file).read().to_pylist()
        run_ids = {run["run_id"] for run in self.runs}
        self._rows: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        for config in ("subagents", "prompts", "turns", "tool_calls", "claims", "run_sources", "default"):
            for row in self._read(config, "run_id", run_ids):
                self._rows[config, row["run_id"]].append(row)
        tried = {row["kernel_id"] for run_id in run_ids for row in self._rows["tool_calls", run_id]}
        self.kernels = {
            row["kernel_id"]: kernel_of(
                *_code(row),
                [SourceFile(**file) for file in row.get("files") or ()],
                row.get("spec") and Spec(**row["spec"]),
            )
            for row in self._read(
                "kernels", "kernel_id", tried | {run["final_kernel_id"] for run in self.runs}
            )
        }
        self._problems = {
            row["reference_id"]: problem_of(
                *_code(row), Problem(**_known("problems", row | {"blob_folder": None}))
            )
            for row in self._read("problems", "reference_id", {run["reference_id"] for run in self.runs})
        }
        sets = self._read("problem_sets", "problem_set_id", {run.get("problem_set_id") for run in self.runs})
        self._problem_sets = {
            row["problem_set_id"]: ProblemSet(**_known("problem_sets", row)) for row in sets
        }

    def account(self, run: Row) -> Account:
        run_id, problem = run["run_id"], self._problems.get(run["reference_id"])
        calls = self._rows["tool_calls", run_id]
        tried = dict.fromkeys([run["final_kernel_id"], *(call["kernel_id"] for call in calls)])
        ids = {old: self.kernels[old].kernel_id for old in tried if old in self.kernels}
        own = {
            "final_kernel_id": ids.get(run["final_kernel_id"]),
            "reference_id": problem and problem.reference_id,
        }
        return Account(
            exactness=Exactness.PUBLISHED,
            run=Run(**_known("runs", run | own)),
            parent_run_id=next((row["parent_run_id"] for row in self._rows["subagents", run_id]), None),
            prompts=[Prompt(**_known("prompts", prompt)) for prompt in self._rows["prompts", run_id]],
            turns=[Turn(**_known("turns", turn)) for turn in self._rows["turns", run_id]],
            calls=[
                ToolCall(**_known("tool_calls", c | {"kernel_id": ids.get(c["kernel_id"])})) for c in calls
            ],
            claims=[*self._claims(run_id), *self._verdicts(run_id)],
            kernels=[self.kernels[old] for old in ids],
            problem=problem,
            problem_set=self._problem_sets.get(run.get("problem_set_id")),
        )

    def _claims(self, run_id: str) -> Iterator[Claim]:
        """A run's claims. They all come from one file now, so each figure is taken only from its most exact source."""
        ranks = {row["source_id"]: row["exactness_rank"] for row in self._rows["run_sources", run_id]}
        best: dict[object, str] = {}
        for row in sorted(
            self._rows["claims", run_id], key=lambda c: (c["value"] is None, ranks.get(c["source_id"], 0))
        ):
            if (
                best.setdefault((row["turn_index"], row["call_index"], row["metric"]), row["source_id"])
                == row["source_id"]
            ):
                yield Claim(**_known("claims", row | {"source_id": ""}))

    def _verdicts(self, run_id: str) -> Iterator[Claim]:
        """The publisher's measurements, which to a reader are claims like any other."""
        for row in self._rows["default", run_id]:
            about = {"turn_index": None if row["submitted"] else row["turn_index"], "subject": row["device"]}
            for metric, words in (("verdict", [row["verdict"]]), ("label", row["labels"])):
                yield from (
                    Claim(metric=f"published_{metric}", printed=word, **about) for word in words if word
                )
            for column, unit in _MEASURES.items():
                if (value := row[column]) is not None:
                    metric = f"published_{column.removesuffix('_us')}"
                    yield Claim(metric=metric, printed=str(value), value=value, unit=unit, **about)

    def _read(self, config: str, column: str, ids: Collection[str | None]) -> Iterator[Row]:
        split, wanted = self._document.file.name.partition("-")[0], pa.array(list(ids), pa.string())
        files = self._document.listing(self._document.file.parents[1] / config)
        for name, file in files.items():
            if name.startswith(f"{split}-") and name.endswith(".parquet"):
                table = pq.ParquetFile(file)
                unused = ("source", "files", "reference") if config == "default" else ()
                columns = [name for name in table.schema_arrow.names if name not in unused]
                for batch in table.iter_batches(1000, columns=columns):
                    yield from batch.filter(pc.is_in(batch[column], wanted)).to_pylist()


def _known(table: str, row: Row) -> Row:
    return {name: value for name, value in row.items() if name in TABLES[table].model_fields}


def _code(row: Row) -> tuple[str, Restoration]:
    damage = row["damage"] and Damage(row["damage"])
    restoration = Restoration(row["source"], Fidelity(row["fidelity"]), row["ambiguous"], damage)
    exact = restoration.fidelity is Fidelity.EXACT
    return row["source"] if exact else row["source_as_found"] or row["source"], restoration
