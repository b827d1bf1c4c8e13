"""Picking, out of a failure's whole text, the line that a person would act on."""

import re

from pipeline.ingest.accounts.account import Account
from schemas import CallKind

_MOST_CHARS = 300
# A scrape may have flattened the text, so a diagnostic also ends where the next thing visibly begins.
_REST = r".{1,260}?(?=\n| +\d+ \| | \S+[(:]\d+[):]| \[\d+/\d+\] | ninja: |$)|.{260}"
_COMPILER = re.compile(
    r"(?:(?<![\w.+-])[\w.+-]{1,80}+(?:\(\d+\)|:\d+(?::\d+)?): (?:fatal |catastrophic |internal )?error(?: #\S+)?:"
    r"|\b(?:nvcc|ptxas|nvlink) [^\n]{0,80}?\b(?:fatal|error) *:|\b(?:cc1plus|[cg]\+\+|gcc): (?:fatal )?error:"
    rf"|undefined reference to|multiple definition of|cannot find -l|\bsh: \d+:)(?:{_REST})"
)
_CUES = ("error", "fatal", "undefined reference", "multiple definition", "cannot find -l", "sh: ")
"""Quick cues. Every match of the slow pattern has one of them near its start."""
_EXCEPTION = re.compile(r"^(?:\w+\.)*\w+(?:Error|Exception)\b.*", re.MULTILINE)
_BUILD = re.compile(r"Error building extension(?: '[^']*')?")
_MISMATCH = re.compile(r"Output mismatch(?:.*?(max_difference: \[[^\]]{0,120}\]?))?", re.DOTALL)
_FAILED_TEST = re.compile(r"^(?:(?:test|benchmark)\.\d+\.error|FAIL): .+", re.MULTILINE)
_STATUS = re.compile(r"([A-Z_]+) on workload ")
_ENDING = re.compile(r"Segmentation fault|Command timed out.*")
_AFTER_CARET = re.compile(r"\^\s*\n(.+)")
_COMMANDS = (CallKind.RUN, CallKind.COMMAND)
# What the harness says of every failure, the timeouts that it words as "did not compile" included.
_WRAPPING = re.compile(
    r"(?:\(cached\) |\w+ FAILED(?: \([^)]*\))?:|kernel did not compile\.|correctness check did not pass \(.*?trials\)\."
    r"|(?:\([^)]*\)|\?) trials did not all match\.|\w+(?:Error|Exception)\.(?=\s+\S)|\w*(?:error|issue):|\s)+"
)


def diagnostic_in(text: str | None, *, is_shell_output: bool = False) -> str | None:
    """The line that names the cause. None if the text says only that something failed.

    In a command's output, the last such line counts.
    """
    if not text:
        return None
    if ("error" in text or "fatal" in text) and (match := _compilers_words(text)):
        return _one_line(match[0])
    if match := _BUILD.search(text):
        return match[0]
    if match := _MISMATCH.search(text):
        return _one_line(f"Output mismatch {match[1] or ''}")
    if match := _FAILED_TEST.search(text):
        return _one_line(match[0])
    if match := _STATUS.match(text):
        return _one_line(_last_words(text) if match[1] == "RUNTIME_ERROR" else "") or _one_line(text)
    if is_shell_output:
        return _one_line(_last_words(text)) or None
    wrapping = _WRAPPING.match(text)
    detail = text[wrapping.end() if wrapping else 0 :]
    if detail.startswith("Traceback") and (exceptions := _EXCEPTION.findall(detail)):
        detail = exceptions[-1]
    elif detail.startswith("CompilationError") and (cause := _AFTER_CARET.search(detail)):
        detail = f"CompilationError: {cause[1]}"  # Triton prints the source first
    return _one_line(detail) or None


def diagnosed(account: Account) -> Account:
    calls = [
        call.model_copy(
            update={"diagnostic": diagnostic_in(call.result, is_shell_output=call.kind in _COMMANDS)}
        )
        if call.ok is False
        else call
        for call in account.calls
    ]
    run = account.run.model_copy(update={"diagnostic": diagnostic_in(account.run.claimed_error)})
    return account.model_copy(update={"calls": calls, "run": run})


def _last_words(output: str) -> str:
    """The last exception, or else how the process ended. Triton prints the source before the cause."""
    exceptions = _EXCEPTION.findall(output) if "Error" in output or "Exception" in output else []
    if not exceptions:
        return ending[0] if (ending := _ENDING.search(output)) else ""
    cause = (
        _AFTER_CARET.search(output, output.rfind(exceptions[-1]))
        if "CompilationError" in exceptions[-1]
        else None
    )
    return f"CompilationError: {cause[1]}" if cause else str(exceptions[-1])


def _compilers_words(text: str) -> re.Match[str] | None:
    for line in text.split("\n"):
        # Echoed compiler commands are most of a build's output, and hold no diagnostic.
        echoed = len(line) < len(text) and " -isystem " in line and "error:" not in line
        cues = [position for cue in _CUES if (position := line.find(cue)) >= 0]
        if cues and not echoed and (match := _COMPILER.search(line, max(0, min(cues) - _MOST_CHARS))):
            return match
    return None


def _one_line(text: str) -> str:
    """The text on one line, with long paths cut down to their last part."""
    return " ".join(
        re.sub(r"(?<![\w/])/(?:[\w.+-]+/)+(?=[\w.+-]+\.\w+)", "", text[: 4 * _MOST_CHARS]).split()
    )[:_MOST_CHARS]
