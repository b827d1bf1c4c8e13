"""How an aggregate links to its runs: each run carries tags, and a link names the tags to keep."""

from functools import lru_cache
from urllib.parse import quote

from schemas.ids import content_id


@lru_cache(maxsize=2**16)
def tag(kind: str, *values: object) -> str:
    """A hash, so that no text from a trace has to be trusted in an attribute or an address."""
    return content_id(kind, *values)[:10]


def runs_with(title: str, *tags: str) -> str:
    return f"runs.html#tags={','.join(tags)}&title={quote(title, safe='')}"


def run_page(run_id: str) -> str:
    return f"runs/{quote(run_id, safe='')}.html"


def problem_page(problem_key: str | None) -> str:
    return f"problems/{content_id('problem', problem_key)}.html"


def script_file(run_id: str, number: int) -> str:
    return f"counterexamples/{quote(run_id, safe='')}-{number}.py"


def kernel_page(kernel_id: str) -> str:
    return f"kernels/{quote(kernel_id, safe='')}.html"
