"""One call of `publish`: batch after batch of runs, into every config at once."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from pipeline.analytics.database import Database, Row
from pipeline.analytics.selection import condition
from pipeline.choices import Basis
from pipeline.errors import PipelineError
from pipeline.output import replacing
from pipeline.progress import Progress
from pipeline.publish.atif import trajectory_of
from pipeline.publish.batch import Batch, own_rows_of
from pipeline.publish.card import card_for
from pipeline.publish.configs import CONFIGS
from pipeline.publish.examples import Examples
from pipeline.publish.omissions import omissions
from pipeline.publish.scrub import Scrubber
from pipeline.publish.shards import Shards
from pipeline.runs import Filters, matching
from pipeline.workers import in_threads
from schemas import TABLES, Harness, arrow_schema
from schemas.ids import content_id

_RUNS_AT_ONCE = 250
_SPLITS = ("train", "test")
_ONE_TEST_PROBLEM_IN = 10
_RESTRICTED = {
    Harness.GPUMODE: "The licence of GPU MODE's reference-kernels restricts their use for training."
}

# Every verification of code that a run tried, the superseded ones included.
_VERIFICATIONS = """
    SELECT run_id, list(verification_id) AS ids
    FROM verifications
    JOIN kernels USING (kernel_id)
    JOIN tried USING (code_key)
    LEFT JOIN problems USING (reference_id)
    WHERE reference_id IS NULL OR problems.code_key = reference_key
    GROUP BY run_id
"""


@dataclass(frozen=True)
class PublishReport:
    folder: Path
    files: list[str]
    """What was written, relative to the folder."""
    rows: dict[str, int]
    """By config. One with no rows is left out of the dataset, since it would not load."""
    scrubbed: dict[str, int]
    """How many secrets of each kind were replaced."""
    url: str | None = None
    """Where it was uploaded."""
    left_out: dict[str, str] = field(default_factory=dict)
    """By config for training, why it has no rows."""
    to_review: dict[str, int] = field(default_factory=dict)
    """Texts that were not scrubbed and look random, with their counts, the rarest first."""
    notes: list[str] = field(default_factory=list)
    """What the publisher should know about the licences and the upload."""


@dataclass(frozen=True)
class Choices:
    license: str | None
    basis: Basis
    atif: bool
    omitted: frozenset[Harness] = frozenset()
    """The harnesses whose references are left out."""


def split_of(run: Row) -> str:
    """It depends on the problem alone, so it is the same in every config and whatever else is published."""
    return _SPLITS[
        int(content_id("split", run["problem_key"] or run["run_id"]), 16) % _ONE_TEST_PROBLEM_IN == 0
    ]


def write_dataset(
    database: Database, out: Path, filters: Filters, choices: Choices, progress: Progress
) -> PublishReport:
    snapshot = database.snapshot
    # In the order that they are stored in, so that a batch reads few parts.
    runs = list(matching(snapshot, filters, ["run_id", "problem_key", "harness"]))
    if not runs:
        raise PipelineError(
            f"Nothing to publish: {'no run matches' if filters else 'the warehouse has no runs'}."
        )
    progress(0, len(runs))
    harnesses = {run["harness"] or Harness.KERNELBENCH for run in runs}
    restricted = {name: why for name, why in _RESTRICTED.items() if name in harnesses - choices.omitted}
    scrubber = Scrubber()
    list(in_threads(scrubber.learn, (rows for table in TABLES for rows in snapshot.scan(table))))
    where, parameters = condition(filters)
    database.execute(
        f"CREATE TABLE chosen AS SELECT * EXCLUDE (claimed_error) FROM runs WHERE {where}", parameters
    )
    database.keep("kernel_verdicts")
    examples = Examples(database, scrubber, choices.basis)
    verifications = {row["run_id"]: row["ids"] for row in database.rows(_VERIFICATIONS)}

    with replacing(out, "dataset") as draft:
        shards = {(config, split): Shards(draft, config, split) for config in CONFIGS for split in _SPLITS}
        done, trajectories = 0, []
        for split in _SPLITS:
            members, sent = [run["run_id"] for run in runs if split_of(run) == split], set[str]()
            groups = (
                members[start : start + _RUNS_AT_ONCE] for start in range(0, len(members), _RUNS_AT_ONCE)
            )
            for own_rows in in_threads(partial(own_rows_of, snapshot, scrubber), groups):
                batch = Batch(snapshot, scrubber, own_rows, sent, choices.omitted)
                batch.add_verifications({i for run_id in batch.runs for i in verifications.get(run_id, ())})
                for config, rows in (batch.tables | _by_config(examples, batch)).items():
                    shards[config, split].write(rows)
                trajectories += _write_trajectories(batch, draft) if choices.atif else []
                progress(done := done + len(batch.runs), len(runs))
            for config in CONFIGS:
                shards[config, split].end_file()
        filled = {key: shard for key, shard in shards.items() if shard.rows}
        left_out = omissions(database, {config for config, _ in filled}, choices.basis)
        card = card_for(
            database,
            filled,
            scrubber,
            choices.license,
            basis=choices.basis,
            left_out=left_out,
            omitted=sorted(harnesses & choices.omitted),
            restricted=restricted,
            has_atif=bool(trajectories),
        )
        (draft / "README.md").write_text(card, encoding="utf-8")
    counts: Counter[str] = Counter()
    for (config, _), shard in filled.items():
        counts[config] += shard.rows
    files = ["README.md", *(file for shard in filled.values() for file in shard.files), *trajectories]
    notes = [
        f"{why} `--omit-references {name}` leaves its references out." for name, why in restricted.items()
    ]
    to_review = dict(sorted(scrubber.to_review.items(), key=lambda pair: pair[::-1]))
    return PublishReport(
        out, files, dict(counts), dict(scrubber.counts), left_out=left_out, to_review=to_review, notes=notes
    )


def _write_trajectories(batch: Batch, folder: Path) -> list[str]:
    written = []
    for run_id in batch.runs:
        if trajectory := trajectory_of(run_id, batch):
            written.append(f"atif/{run_id}.json")
            (folder / "atif").mkdir(exist_ok=True)
            (folder / written[-1]).write_text(trajectory, encoding="utf-8")
    return written


def _by_config(examples: Examples, batch: Batch) -> dict[str, pa.Table]:
    rows = defaultdict(list)
    for config, row in examples.of(batch):
        rows[config].append(row)
    return {
        config: pa.Table.from_pylist(made, arrow_schema(CONFIGS[config])) for config, made in rows.items()
    }
