"""What a Harbor job keeps beside a trajectory: the reward, and the task's name in that of the trial's folder."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.ingest.accounts.values import as_bool, as_float, as_text, measured
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.reading.document import Content, Document
from schemas import Claim

_REWARDS = ("reward.json", "reward.txt")
_TRIAL_SUFFIX = re.compile(r"__\w{7}$")


class Results(NamedTuple):
    columns: dict[str, Any]
    claims: list[Claim]
    source_ids: list[str]


def results_of(document: Document) -> Results:
    """A trial that crashed has no reward."""
    folder, reward_file = document.file.parent, _reward_file(document)
    names = _names(document) if reward_file or folder.name == "agent" else {}
    if not reward_file:
        return Results(names, [], [])
    reward, source_id = reward_file.root or {"reward": reward_file.text.strip()}, document.cite(reward_file)
    claims = [claim for key, value in reward.items() for claim in claim_of(key, value, source_id=source_id)]
    return Results(names | _from_reward(reward), claims, [source_id])


def has_trajectory(document: Document) -> bool:
    """Harbor keeps an agent's own log under the trajectory that it made of it, and the trial is one run."""
    agent = next((folder for folder in document.file.parents[:7] if folder.name == "agent"), None)
    return bool(agent and document.look_for(agent, "trajectory.json"))


def _reward_file(document: Document) -> Content | None:
    folder = document.file.parent
    places = [(folder, name) for name in _REWARDS] + [(folder.parent, "verifier", name) for name in _REWARDS]
    return next(
        filter(None, (document.beside(Path(base), *map(str, names)) for base, *names in places)), None
    )


def _from_reward(reward: dict[str, Any]) -> dict[str, Any]:
    """The run's columns from its reward.

    A reward can ask for more than correctness, so `correct` decides where it is given.
    """
    score, correct = as_float(reward.get("reward")), as_bool(reward.get("correct"))
    correct = (None if score is None else score > 0) if correct is None else correct
    failure = "compile_fail" if as_bool(reward.get("compile_ok")) is False else "incorrect"
    return {
        "reward": score,
        "claimed_outcome": None if correct is None else "correct" if correct else failure,
        "claimed_error": as_text(reward.get("error")),
        "claimed_speedup": measured(as_float(reward.get("speedup_vs_eager", reward.get("speedup")))),
    }


def _names(document: Document) -> dict[str, Any]:
    """Each step of a trial of several is a problem of its own."""
    folder = document.file.parent
    is_nested = folder.name == "agent"
    trial, step = folder.parent if is_nested else folder, ""
    if is_nested and trial.parent.name == "steps":
        step = f" {trial.name}" * (len(document.listing(trial.parent)) > 1)
        trial = trial.parent.parent
    sample = re.fullmatch(r"sample_?(\d{1,9})", trial.parent.name, re.IGNORECASE)
    name = _TRIAL_SUFFIX.sub("", trial.name) if is_nested else trial.name
    return {"problem_name": name + step, "sample_id": int(sample[1]) if sample else None}
