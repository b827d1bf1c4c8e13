"""From an exception in a kernel's process to a reason."""

import re
import subprocess
import traceback
from collections.abc import Iterator
from pathlib import Path

import torch

from reverify.build.client import CannotBuildHere, failure_of
from reverify.errors import NotVerifiedError
from reverify.languages import LANGUAGES
from reverify.languages.base import is_installed
from schemas import Reason, Symptom

SUBMITTED_FILES: dict[str, str] = {}
"""By their paths in this process, the names of the problem's and the solution's files."""

DEVICE_FAULT = re.compile(
    r"illegal memory access|misaligned address|device-side assert|illegal instruction|unspecified launch failure"
    r"|invalid program counter|hardware stack error|not supported on global/shared address space"
)
OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|_ALLOC_FAILED|^MemoryError|std::bad_alloc")
WANTS_GPU = re.compile(r"cuda|gpu|nvidia|triton|active drivers", re.IGNORECASE)

_BY_MESSAGE = {
    Reason.DEVICE_FAULT: DEVICE_FAULT,
    Reason.OUT_OF_MEMORY: OUT_OF_MEMORY,
    Reason.NEEDS_SEVERAL_GPUS: re.compile(r"invalid device ordinal|process group has not been initialized"),
    Reason.NEEDS_OTHER_ARCHITECTURE: re.compile(r"no kernel image is available"),
}
_LACKS = {
    "cpp": re.compile(r"Failed to find C compiler"),
    "libstdc++": re.compile(r"version `(?:CXXABI|GLIBCXX)_"),
}
_UNOPENED_LIBRARY = re.compile(r"(lib[\w+-]+\.so[.\d]*): cannot open shared object file")
_ALLOCATION = re.compile(r"allocat(?:e|ing) (?:more than )?(\d[\d,]*(?:\.\d+)?) ?([KMGTPE]?)(?:i?B|bytes)")


def blame(error: BaseException, default: Reason, *, has_gpu: bool) -> NotVerifiedError:
    """In a kernel's process, an excuse is only a claim. `reverify.excuses` and the judge check it."""
    for cause in _chain(error):
        if isinstance(cause, NotVerifiedError):
            return cause
        if isinstance(cause, CannotBuildHere):
            return failure_of(cause.built)
        for language in LANGUAGES.values():
            if failure := language.diagnose(cause):
                return failure
    detail = describe(error)
    if isinstance(error, ModuleNotFoundError) and error.name:
        return _of_missing_module(error.name, detail, has_gpu=has_gpu)
    if missing := _missing_tool(error, detail):
        return NotVerifiedError(Reason.MISSING_TOOLCHAIN, detail, missing=missing)
    reason = next((reason for reason, pattern in _BY_MESSAGE.items() if pattern.search(detail)), default)
    if not has_gpu and reason is default and _wants_gpu(error, detail):
        reason = Reason.NEEDS_GPU
    elif isinstance(error, ImportError) and reason is default:
        reason = Reason.IMPORT_ERROR
    failure = NotVerifiedError(reason, detail, symptom=_symptom(error))
    if asked := _ALLOCATION.search(detail):
        unit = 1024 ** " KMGTPE".index(asked[2] or " ")
        failure.asked_bytes = int(min(float(asked[1].replace(",", "")) * unit, 2**62)) or None
    return failure


def _of_missing_module(module: str, detail: str, *, has_gpu: bool) -> NotVerifiedError:
    package = module.partition(".")[0]
    of_the_package = [one for one in LANGUAGES.values() if (one.module or "").partition(".")[0] == package]
    language = min(of_the_package, key=lambda one: one.module != module, default=None)
    if is_installed((language and language.module) or package):
        return NotVerifiedError(Reason.IMPORT_ERROR, detail, symptom=Symptom.BAD_IMPORT)
    if language and language.needs_gpu and not has_gpu and not torch.cuda.is_available():
        return NotVerifiedError(Reason.NEEDS_GPU, detail)
    failure = NotVerifiedError(
        Reason.MISSING_PACKAGE,
        f"{detail} To get it: {language.advice}" if language else detail,
        symptom=Symptom.BAD_IMPORT,
        missing=language.name if language else package,
    )
    failure.unless_confirmed = Reason.IMPORT_ERROR
    return failure


def _missing_tool(error: BaseException, detail: str) -> str | None:
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, FileNotFoundError) and frames and frames[-1].filename == subprocess.__file__:
        return Path(str(error.filename)).name
    if unopened := _UNOPENED_LIBRARY.search(detail):
        return unopened[1]
    return next((name for name, pattern in _LACKS.items() if pattern.search(detail)), None)


def _symptom(error: BaseException) -> Symptom | None:
    if isinstance(error, TypeError | AttributeError) and type(None).__name__ in str(error):
        return Symptom.NONE_VALUE
    kinds = {
        Symptom.UNDEFINED_NAME: (NameError, AttributeError, NotImplementedError),
        Symptom.BAD_IMPORT: (ImportError,),
        Symptom.BAD_CALL: (TypeError,),
    }
    return next((symptom for symptom, classes in kinds.items() if isinstance(error, classes)), None)


def describe(error: BaseException, message: str | None = None) -> str:
    """The exception on one line, or that message for it, with the submitted line that raised it."""
    lines = [line.strip() for line in (message or str(error)).strip().split("\n")]
    message = f"{lines[0]} {lines[-1]}" if len(lines) > 1 and "Compil" in type(error).__name__ else lines[0]
    message = re.sub(r"/\S*/library\.so: ", "", message)
    frames = traceback.extract_tb(error.__traceback__)
    own = next((frame for frame in reversed(frames) if frame.filename in SUBMITTED_FILES), None)
    place = f" ({SUBMITTED_FILES[own.filename]} line {own.lineno}: {(own.line or '')[:120]})" if own else ""
    return f"{type(error).__name__}: {message[:500]}{place}"


def _wants_gpu(error: BaseException, detail: str) -> bool:
    mistake = isinstance(error, NameError | TypeError | AttributeError | ImportError | SyntaxError)
    return not mistake and bool(WANTS_GPU.search(detail))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
