"""What harbor and inspect-ai read from the files that are named on standard input. `agent_logs.py` runs it."""

import json
import os
import sys
import tempfile
from pathlib import Path


def by_harbor(agent: str, log: Path) -> list[int]:
    """Turns, and tokens in and out: as harbor totals them, and over its steps that a model took.

    Its converters take a folder, so each log gets one to itself.
    """
    from harbor.agents.installed.claude_code import ClaudeCode
    from harbor.agents.installed.codex import Codex

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, log.name).symlink_to(log)
        converter = (Codex if agent == "codex" else ClaudeCode)(
            logs_dir=Path(folder), model_name="unknown/unknown"
        )
        trajectory = converter._convert_events_to_trajectory(Path(folder))
    if trajectory is None:
        return [0] * 6
    totals = trajectory.final_metrics
    steps = [step for step in trajectory.steps if step.source == "agent"]
    real = [step.metrics for step in steps if step.metrics and step.model_name != "<synthetic>"]
    return [
        *(len(steps), totals.total_prompt_tokens or 0, totals.total_completion_tokens or 0),
        *(len(real), sum(m.prompt_tokens or 0 for m in real), sum(m.completion_tokens or 0 for m in real)),
    ]


def by_inspect(log: Path) -> list[int]:
    from inspect_ai.log import read_eval_log

    samples = read_eval_log(str(log)).samples
    return [
        len(samples),
        sum(usage.total_tokens for sample in samples for usage in sample.model_usage.values()),
    ]


def as_atif(file: Path) -> str:
    from harbor.models.trajectories import Trajectory

    try:
        Trajectory.model_validate_json(file.read_bytes())
    except ValueError as error:
        return str(error)[:200]
    return "accepted"


if __name__ == "__main__":
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or harbor's import downloads a price list
    task = sys.argv[1]
    read = {"inspect": by_inspect, "atif": as_atif}.get(task, lambda log: by_harbor(task, log))
    print(json.dumps({path: read(Path(path)) for path in sys.stdin.read().splitlines()}))
