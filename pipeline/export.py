"""Our measurements in a benchmark's own format, so that its tools can read them.

traces/DEFINITION.jsonl     a line of SOL-ExecBench or flashinfer-bench for each solution, GPU and workload
results/TASK/RUN-GPU.txt    GPU MODE's result keys
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pipeline.analytics.database import Database, Row
from pipeline.analytics.selection import condition
from pipeline.errors import PipelineError
from pipeline.output import replacing
from pipeline.runs import Filters
from schemas import Harness, Reason, Verdict, Workload

_MEASURED = """
    SELECT
        run_id, problem_name, coalesce(extra_value(extra, 'solution'), run_id) AS solution, contract, device,
        verified_at, torch_version, triton_version, cuda_version, workload, measurements.*
    FROM (FROM runs WHERE {where}) AS runs
    JOIN kernel_verdicts AS v USING (run_id)
    JOIN measurements USING (verification_id)
    JOIN (
        SELECT reference_id, contract, unnest(workloads) AS workload, generate_subscripts(workloads, 1) AS position
        FROM problems WHERE contract IN ('sol-execbench', 'flashinfer-bench', 'gpumode')
    ) AS posed ON posed.reference_id = runs.reference_id AND workload.workload_id = measurements.workload_id
    WHERE v.kernel_id = final_kernel_id
    ORDER BY run_id, device, position
"""
_BY_REASON = {
    Reason.WRONG_SHAPE: "INCORRECT_SHAPE",
    Reason.WRONG_DTYPE: "INCORRECT_DTYPE",
    Reason.WRONG_VALUES: "INCORRECT_NUMERICAL",
}
_BY_VERDICT = {
    Verdict.VERIFIED: "PASSED",
    Verdict.TAMPERED: "REWARD_HACK",
    Verdict.BUILD_FAILED: "COMPILE_ERROR",
    Verdict.CRASHED: "RUNTIME_ERROR",
    Verdict.TIMEOUT: "TIMEOUT",
}


@dataclass(frozen=True)
class ExportReport:
    folder: Path
    files: list[str]
    """What was written, relative to the folder."""
    measurements: int
    inconclusive: int
    """How many were left out, since the formats have no status for them."""


def export(database: Database, out: Path, filters: Filters) -> ExportReport:
    where, parameters = condition(filters)
    rows = database.rows(_MEASURED.format(where=where), parameters)
    if not rows:
        raise PipelineError(
            "Nothing to export: none of these runs is of SOL-ExecBench, flashinfer-bench or GPU MODE and has a verdict."
        )
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for (run_id, device), group in groupby(rows, lambda row: (row["run_id"], row["device"])):
        first, *_ = of_it = list(group)
        name = _file_name(first["problem_name"] or run_id)
        if first["contract"] == Harness.GPUMODE:
            lines[f"results/{name}/{run_id}-{_file_name(device)}.txt"] += _result_keys(of_it)
        else:
            lines[f"traces/{name}.jsonl"] += (json.dumps(_trace(row)) for row in of_it if _is_decided(row))
    with replacing(out, "export") as draft:
        for name in (files := sorted(name for name in lines if lines[name])):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text("".join(f"{line}\n" for line in lines[name]), encoding="utf-8")
    decided = sum(map(_is_decided, rows))
    return ExportReport(out, files, decided, len(rows) - decided)


def _is_decided(row: Row) -> bool:
    return bool(row["verdict"] != Verdict.INCONCLUSIVE)


def _trace(row: Row) -> Row:
    workload, status = (
        Workload(**row["workload"]),
        _BY_REASON.get(row["reason"]) or _BY_VERDICT[row["verdict"]],
    )
    stated = {
        "uuid": workload.workload_id,
        "axes": workload.sizes,
        "inputs": json.loads(workload.inputs or "{}"),
    }
    if row["contract"] == Harness.SOL_EXECBENCH:
        stated["tolerance"] = {
            "max_atol": workload.tolerances[0].atol,
            "max_rtol": workload.tolerances[0].rtol,
            "required_matched_ratio": workload.matched_ratio,
            "max_error_cap": workload.error_cap,
            "allow_negative_inf": workload.allows_negative_inf,
        }
    elif row["verdict"] == Verdict.TAMPERED:  # flashinfer-bench has no status for it
        status = _BY_VERDICT[Verdict.CRASHED]
    libraries = {name: version for name in ("torch", "triton", "cuda") if (version := row[f"{name}_version"])}
    evaluation = {
        "status": status,
        "environment": {"hardware": row["device"], "libs": libraries},
        "timestamp": row["verified_at"].isoformat(),
        "log": row["detail"] or "",
    }
    if row["verdict"] == Verdict.VERIFIED or row["reason"] == Reason.WRONG_VALUES:
        errors = {"max_absolute_error": row["max_abs_error"], "max_relative_error": row["rel_error"]}
        ours = {
            name: row[name] for name in ("labels", "clock", "speedup_floor", "speedup_low", "speedup_high")
        }
        evaluation["correctness"] = {name: error for name, error in errors.items() if error is not None} | {
            "extra": ours
        }
    if row["verdict"] == Verdict.VERIFIED:
        evaluation["performance"] = {
            "latency_ms": row["runtime_us"] / 1000,
            "reference_latency_ms": row["ref_runtime_us"] / 1000,
            "speedup_factor": row["speedup"],
        }
    return {
        "definition": row["problem_name"],
        "workload": stated,
        "solution": row["solution"],
        "evaluation": evaluation,
    }


def _result_keys(rows: list[Row]) -> Iterator[str]:
    """GPU MODE's result keys, whose `mean` is our median in nanoseconds.

    `check` is left out if the only workloads that did not pass are inconclusive.
    """
    for kind, group in groupby(rows, lambda row: row["workload_id"].partition(".")[0]):
        yield f"{kind}-count: {len(cases := list(group))}"
        for row in filter(_is_decided, cases):
            key, sizes = row["workload_id"], json.loads(row["axes"]).items()
            yield f"{key}.spec: {_one_line('; '.join(f'{name}: {value}' for name, value in sizes))}"
            if row["verdict"] != Verdict.VERIFIED:
                yield from (f"{key}.status: fail", f"{key}.error: {_one_line(row['detail'] or '')}")
            else:
                yield (
                    f"{key}.mean: {row['runtime_us'] * 1000}" if row["runtime_us"] else f"{key}.status: pass"
                )
    if any(row["verdict"] != Verdict.VERIFIED for row in filter(_is_decided, rows)):
        yield "check: fail"
    elif all(map(_is_decided, rows)):
        yield "check: pass"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _file_name(name: str) -> str:
    return re.sub(r"^\.|[^\w.+-]", "_", name, flags=re.ASCII)[:150]
