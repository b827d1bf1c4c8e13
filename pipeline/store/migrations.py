"""How each format version differs from the one before it.

Readers use these steps to see an older warehouse in today's form without changing it. The first write stores that
form, in the same commit as its own changes.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Step(NamedTuple):
    """What one format version changed."""

    added_columns: Mapping[str, tuple[str, ...]]
    """By table. They are NULL in older rows."""
    added_tables: tuple[str, ...] = ()
    """They are empty in an older warehouse, whose manifest lists no parts for them."""


STEPS = {
    2: Step(
        added_columns={
            "verifications": (
                "clock",
                "speedup_floor",
                "requested_harness",
                "harness",
                "symptom",
                "missing",
                "racecheck",
                "initcheck",
                "registers",
                "spill_bytes",
                "shared_memory_bytes",
                "uses_tensor_cores",
                "search_s",
                "searched_inputs",
            ),
            "runs": (
                "baseline",
                "cost_usd",
                "problem_set_id",
                "extra",
                "agent",
                "tokens_cached",
                "tokens_reasoning",
                "harness",
            ),
            "claims": ("workload_id",),
            "problems": ("contract", "files", "workloads", "forbidden", "blob_folder"),
            "turns": ("started_at", "tokens_cached", "tokens_reasoning", "cost_usd", "subagent"),
            "tool_calls": ("kind", "claimed_outcome", "reads", "writes"),
            "kernels": ("files", "spec"),
        },
        added_tables=("problem_sets", "subagents", "prompts", "measurements", "counterexamples", "_renames"),
    ),
}
"""By the version that each step leads to. A released step never changes."""

FORMAT_VERSION = max(STEPS)


def columns_added_since(version: int, table: str) -> list[str]:
    """The columns that this table's parts lack in a warehouse of that version."""
    later = (step for leads_to, step in STEPS.items() if leads_to > version)
    return [column for step in later for column in step.added_columns.get(table, ())]
