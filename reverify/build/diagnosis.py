"""Reading a compiler's output."""

import re

from schemas import Reason

FIRST_ERROR = re.compile(
    r"^.*(?:\berror(?: #\S+)? ?:|\b(?:nvcc|ptxas) (?:fatal|error)|undefined reference|multiple definition"
    r"|cannot find -l).*$",
    re.MULTILINE,
)
_NOT_THE_KERNELS = {
    Reason.OUT_OF_MEMORY: r"Killed signal terminated|virtual memory exhausted|^Killed$|died due to signal 9",
    Reason.VERIFIER_ERROR: r"No space left on device|Disk quota exceeded",
    Reason.NEEDS_OTHER_ARCHITECTURE: r"Unsupported gpu architecture '(?:compute|sm)_\d+[af]?'"
    r"|not supported on \.target|requires \.target",
    Reason.MISSING_TOOLCHAIN: r"unsupported (?:GNU|clang) version",
}
_MISSED = re.compile(
    r"error: (\S+): No such file|open source file \"([^\"]+)\"|'(\S+)' file not found"
    r"|(?:cannot|unable to) find (?:library )?-l([\w+.-]+)"
)


def first_error(output: str) -> str:
    """The first diagnostic that a person would fix, without the folder that it was built in."""
    match = FIRST_ERROR.search(output)
    line = match[0] if match else output.strip().rpartition("\n")[2]
    return re.sub(r"(?<![\w.])/\S*/(?=[^/\s]+[:(])", "", line).strip()[:500]


def missed_in(output: str) -> str | None:
    """The first header or library that was not found."""
    if not (missed := _MISSED.search(output)):
        return None
    return missed[1] or missed[2] or missed[3] or f"lib{missed[4]}.so"


def reason_for(output: str) -> Reason:
    """The reason that the output suggests. A source can make the compiler print anything, so this is only a claim."""
    matches = (reason for reason, pattern in _NOT_THE_KERNELS.items() if re.search(pattern, output, re.M))
    return next(matches, Reason.COMPILE_ERROR)
