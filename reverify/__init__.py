"""Verifies a solution against a problem. This package knows nothing of traces or the warehouse.

The calling process never imports torch or runs submitted code. It forks contained workers from a
warm parent (`sandbox`). They build the solution (`build`), run it (`runner`), or hold the reference
and give the verdict (`judge`).
"""

from reverify.errors import SetupError
from reverify.job import Job, Settings
from reverify.verifier import Verifier

__all__ = ["Job", "Settings", "SetupError", "Verifier"]
