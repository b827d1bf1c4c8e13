"""Checking a kernel's excuses. Its process and its compiler can say anything, so we confirm each excuse ourselves."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable

from reverify.build.client import failure_of
from reverify.build.diagnosis import missed_in, reason_for
from reverify.build.requests import Built
from reverify.dependencies import OTHER_ARCHITECTURE, Dependencies
from reverify.devices import Device
from reverify.job import Settings, memory_limit_of
from reverify.languages import LANGUAGES
from reverify.outcome import Outcome
from reverify.resources import free_memory_bytes
from reverify.toolchain import Toolchain
from schemas import Label, Reason, Solution, Symptom, Verdict

_PLAUSIBLE_BUILD_BYTES = 2**34
_LEAST_DISK_BYTES = 2**30
_NAMES_AN_ARCHITECTURE = re.compile(r"(?:sm|compute)_?(\d{2,3})|ARCH_LIST")


class Excuses:
    def __init__(self, toolchain: Toolchain, settings: Settings) -> None:
        self._dependencies = Dependencies(toolchain, settings.excuse, settings.no_excuse)
        self._memory_limit_bytes = memory_limit_of(settings)

    def for_build(self, output: str) -> tuple[Reason, str | None]:
        """Why a build that printed this failed, and what was missing."""
        if missed := missed_in(output):
            languages = (one.name for one in LANGUAGES.values() if one.has_header(missed))
            entry = self._dependencies.lacking(next(languages, missed))
            return Reason.MISSING_PACKAGE if entry else Reason.COMPILE_ERROR, entry
        match reason := reason_for(output):
            case Reason.MISSING_TOOLCHAIN if entry := self._dependencies.lacking("nvcc-host-compiler"):
                return reason, entry
            case Reason.NEEDS_OTHER_ARCHITECTURE if self._dependencies.lacking(OTHER_ARCHITECTURE):
                return reason, None
            case Reason.OUT_OF_MEMORY if self.builds_lack_memory():
                return reason, None
            case Reason.VERIFIER_ERROR if shutil.disk_usage(tempfile.gettempdir()).free < _LEAST_DISK_BYTES:
                return reason, None
        return Reason.COMPILE_ERROR, None

    def builds_lack_memory(self) -> bool:
        return min(self._memory_limit_bytes, free_memory_bytes()) < _PLAUSIBLE_BUILD_BYTES

    def machine_is_busy(self) -> bool:
        return max(os.getloadavg()) > len(os.sched_getaffinity(0)) / 2

    def settle(self, outcome: Outcome, solution: Solution, builds: Iterable[Built], device: Device) -> None:
        """If the outcome rests on the word of the kernel's process, confirm it or make it the kernel's failure."""
        otherwise, outcome.unless_confirmed = outcome.unless_confirmed, None
        if otherwise is None:
            return
        by_a_build = any(built.failure is outcome.reason for built in builds)
        match outcome.reason:
            case Reason.MISSING_PACKAGE | Reason.MISSING_TOOLCHAIN:
                if entry := self._dependencies.lacking(outcome.missing):
                    outcome.missing = entry
                    return
                if outcome.symptom is Symptom.BAD_IMPORT:
                    outcome.detail = f"{outcome.detail} If it is a real package, name it with --excuse."
            case Reason.NEEDS_GPU if not device.is_gpu:
                return
            case Reason.NEEDS_OTHER_ARCHITECTURE:
                targets_one = by_a_build or _names_another_architecture(solution, device)
                if targets_one and self._dependencies.lacking(OTHER_ARCHITECTURE):
                    return
            case _ if by_a_build:
                return
        outcome.reason, outcome.missing = otherwise, None

    def for_fallback(self, outcome: Outcome, builds: Iterable[Built]) -> Outcome:
        """Makes the outcome inconclusive if the kernel went on without a build that this machine made fail."""
        if outcome.verdict in (Verdict.WRONG, Verdict.CRASHED) or Label.NO_CUSTOM_KERNEL in outcome.labels:
            for built in builds:
                if built.failure and (entry := self._dependencies.lacking(built.missing)):
                    detail = f"It went on without one of its builds. {failure_of(built).detail}"
                    return Outcome(built.failure, detail, missing=entry, containment=outcome.containment)
        return outcome


def _names_another_architecture(solution: Solution, device: Device) -> bool:
    named = {found for file in solution.files for found in _NAMES_AN_ARCHITECTURE.findall(file.source)}
    return device.is_gpu and bool(named - {device.architecture.replace(".", "")})
