"""Everything about a run, for `show` and for the report's run pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.analytics.database import Database, Row

_MEASUREMENTS = """
    SELECT run_id, measurements.*, claimed_runtime_us
    FROM kernel_verdicts
    JOIN measurements USING (verification_id)
    LEFT JOIN (
        SELECT run_id, workload_id, min(in_microseconds(value, unit)) AS claimed_runtime_us
        FROM claims
        WHERE workload_id IS NOT NULL AND metric = 'runtime' AND value > 0
        GROUP BY ALL
    ) USING (run_id, workload_id)
"""


@dataclass(frozen=True)
class Story:
    """Each part is rows of the table or view of that name."""

    run: Row
    behaviours: list[str]
    """The flags that are set."""
    sources: list[Row]
    prompts: list[Row]
    turns: list[Row]
    """Each has its `calls`, and each call its `cause`, `blame` and `evidence` if it failed."""
    findings: list[Row]
    verdicts: list[Row]
    """Rows of `kernel_verdicts`, for every kernel that the run tried."""
    ending: Row | None
    """The run's row of `run_failures`."""
    kernels: dict[str, Row]
    problem: Row | None
    measurements: list[Row] = field(default_factory=list)
    """The measurements of each of `verdicts`."""
    counterexamples: list[Row] = field(default_factory=list)
    """For the submitted kernel, the gravest first."""
    earlier_counterexamples: list[Row] = field(default_factory=list)
    """For the run's other kernels, each with its `kernel_id`."""

    def verdicts_of(self, kernel_id: str | None) -> list[Row]:
        return [verdict for verdict in self.verdicts if verdict["kernel_id"] == kernel_id]

    def workloads_of(self, verdict: Row) -> list[Row]:
        """Its measurements, each with its `claimed_runtime_us`, for the workloads that the problem lists."""
        order = [workload["workload_id"] for workload in (self.problem or {}).get("workloads") or ()]
        rows = {
            m["workload_id"]: m
            for m in self.measurements
            if m["verification_id"] == verdict["verification_id"]
        }
        return [rows[workload_id] for workload_id in order if workload_id in rows]

    def grouped_findings(self) -> list[tuple[Row, int]]:
        """The first finding of each rule and metric, with how many there are."""
        groups = defaultdict(list)
        for finding in self.findings:
            groups[finding["severity"], finding["rule"], finding["metric"]].append(finding)
        return [(group[0], len(group)) for group in groups.values()]


def stories(database: Database, run_ids: Sequence[str]) -> list[Story]:
    def by_run(query: str, order: str) -> defaultdict[str, list[Row]]:
        grouped = defaultdict(list)
        for row in database.rows(
            f"FROM ({query}) WHERE run_id IN (SELECT unnest(?)) ORDER BY {order}", [list(run_ids)]
        ):
            grouped[row["run_id"]].append(row)
        return grouped

    def by_id(table: str, column: str, ids: set[str | None]) -> dict[str, Row]:
        query = (
            f"SELECT * EXCLUDE (source_as_found) FROM {table} WHERE {column} IN (SELECT unnest(?::VARCHAR[]))"
        )
        return {row[column]: row for row in database.rows(query, [list(ids)])}

    runs = {run_id: rows[0] for run_id, rows in by_run("FROM runs", "run_id").items()}
    flags, endings = by_run("FROM behaviours", "run_id"), by_run("FROM run_failures", "run_id")
    sources = by_run("FROM run_sources JOIN sources USING (source_id)", "exactness_rank, path")
    prompts, turns = by_run("FROM prompts", "prompt_index"), by_run("FROM turns", "turn_index")
    calls = by_run(
        "SELECT tool_calls.*, cause, blame, evidence FROM tool_calls "
        "LEFT JOIN failures USING (run_id, turn_index, call_index)",
        "turn_index, call_index",
    )
    findings = by_run("FROM findings", "severity, turn_index NULLS FIRST, call_index, metric, printed")
    verdicts = by_run(
        "SELECT * EXCLUDE (samples_us, ref_samples_us) FROM kernel_verdicts", "device = 'cpu', device"
    )
    measurements = by_run(_MEASUREMENTS, "verification_id, workload_id")
    counterexamples = by_run(
        "SELECT run_id, kernel_id, counterexamples.* FROM kernel_verdicts JOIN counterexamples USING (verification_id) "
        "QUALIFY device <> 'cpu' OR bool_and(device = 'cpu') OVER (PARTITION BY run_id, kernel_id)",
        "NOT in_domain, effect = 'raised', kind, verification_id",
    )
    tried = {i: {runs[i]["final_kernel_id"], *(call["kernel_id"] for call in calls[i])} for i in runs}
    kernels = by_id("kernels", "kernel_id", set().union(*tried.values()))
    problems = by_id("problems", "reference_id", {run["reference_id"] for run in runs.values()})
    return [
        Story(
            run=run,
            behaviours=[flag for flag, is_set in flags[run_id][0].items() if is_set is True],
            sources=sources[run_id],
            prompts=prompts[run_id],
            turns=[
                {**t, "calls": [c for c in calls[run_id] if c["turn_index"] == t["turn_index"]]}
                for t in turns[run_id]
            ],
            findings=findings[run_id],
            verdicts=verdicts[run_id],
            ending=next(iter(endings[run_id]), None),
            kernels={kernel_id: kernels[kernel_id] for kernel_id in tried[run_id] if kernel_id in kernels},
            problem=problems.get(run["reference_id"]),
            measurements=measurements[run_id],
            counterexamples=[c for c in counterexamples[run_id] if c["kernel_id"] == run["final_kernel_id"]],
            earlier_counterexamples=[
                c for c in counterexamples[run_id] if c["kernel_id"] != run["final_kernel_id"]
            ],
        )
        for run_id, run in runs.items()
    ]
