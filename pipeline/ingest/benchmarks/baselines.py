"""Files of baseline times. They give no runs, but the results that draw on them are read again when one arrives."""

KERNELBENCH_RESULTS = "kernelbench-results"
"""The format whose runs use these files."""


def is_baseline_name(path: str) -> bool:
    """Whether the file's name is that of eager PyTorch's times.

    Those of `torch.compile` are not what a speedup is claimed against.
    """
    return path.lower().endswith("baseline_time_torch.json")
