"""Compiling what kernels ask for, side by side and once each."""

import os
import re
import stat
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from reverify.build import targets
from reverify.build.cache import BuildCache
from reverify.build.diagnosis import FIRST_ERROR, first_error, missed_in, reason_for
from reverify.build.disassembly import Disassembler
from reverify.build.messages import Compile, Compiled
from reverify.build.progress import Build
from reverify.build.requests import ARTIFACT, BuildRequest, Built, Compilation, Extension
from reverify.build.thin.kit import Kit
from reverify.devices import Device
from reverify.excuses import Excuses
from reverify.job import Settings
from reverify.phases import Phases
from reverify.resources import memory_bytes, usable_cores
from reverify.sandbox.channel import GarbledError
from reverify.sandbox.launcher import BACKGROUND, Launcher
from reverify.sandbox.messages import Role
from reverify.toolchain import Toolchain
from schemas import Reason

_BYTES_PER_BUILD = 5 * 2**30  # nvcc and g++ side by side, on torch's headers
_MOST_OUTPUT_CHARS = 12_000
_CACHE_VERSION = 3  # raise it when a stored result would now be judged otherwise
# Each extension is built once, so nobody needs to know what it depends on.
_BUILT_ONCE = {"TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES": "1"}


def spare_cores() -> int:
    """Leaves a core each for a judge and a runner, on machines that have some to spare."""
    cores = usable_cores()
    return cores - 2 if cores > 4 else cores


class Builder:
    def __init__(
        self,
        launcher: Launcher,
        toolchain: Toolchain,
        devices: Sequence[Device],
        cache: Path,
        settings: Settings,
        excuses: Excuses,
    ) -> None:
        self._launcher = launcher
        self._toolchain = toolchain
        self._architectures = sorted({device.architecture for device in devices if device.architecture})
        self.cache = BuildCache(
            cache / "builds", settings.cache_limit_bytes, drafts_stale_after_s=2 * settings.build_timeout_s
        )
        self._settings = settings
        self._excuses = excuses
        lanes = max(1, min(spare_cores(), memory_bytes() // _BYTES_PER_BUILD))
        self._pool = ThreadPoolExecutor(lanes)
        self._confirming = ThreadPoolExecutor(max(1, lanes // 2))
        """A thin build that failed is tried again with torch's headers here, where it holds no other build up."""
        self.disassembler = Disassembler(launcher)
        self._kit = None
        if not settings.stock_build:
            with_cuda = bool(self._architectures) and not toolchain.missing(cuda=True)
            self._kit = Kit(launcher, toolchain, cache, with_cuda=with_cuda)
        self._under_way: dict[str, Build] = {}
        self._lock = threading.Lock()

    def submit(self, request: BuildRequest) -> Build:
        request = self._targeted(request)
        architectures = self._architectures if request.with_cuda else None
        kit = self._kit.key if self._kit and isinstance(request, Extension) else None
        key = request.key(self._toolchain.fingerprint, architectures, kit, _CACHE_VERSION)
        with self._lock:
            self._under_way = {other: build for other, build in self._under_way.items() if not build.is_done}
            if key not in self._under_way:
                if known := self._obstacle(request) or self.cache.get(key):
                    return Build(known)
                build = self._under_way[key] = Build()
                build.continue_in(self._pool, partial(self._build, request, key, build))
            return self._under_way[key]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._confirming.shutdown(cancel_futures=True)
        self.disassembler.close()

    def _targeted(self, request: BuildRequest) -> BuildRequest:
        """The request with flags that name our GPUs, where the solution does not name an architecture itself."""
        if isinstance(request, Compilation):
            arguments = targets.without_native(request.arguments, self._architectures)
            return request.model_copy(update={"arguments": arguments}) if request.with_cuda else request
        names_its_own = any("arch" in flag for flag in request.cuda_cflags)  # as torch tells
        added = [] if names_its_own else targets.flags_for(request.arch_list, self._architectures)
        return request.model_copy(update={"cuda_cflags": [*request.cuda_cflags, *added], "arch_list": None})

    def _obstacle(self, request: BuildRequest) -> Built | None:
        if request.with_cuda and not self._architectures:
            return Built(failure=Reason.NEEDS_GPU, output="It builds CUDA code, which needs a GPU.")
        if isinstance(request, Extension):
            flags, missing = request.cuda_cflags, self._toolchain.missing(cuda=request.with_cuda)
        else:
            flags = request.arguments if request.with_cuda else []
            missing = (
                None if self._toolchain.program(request.program) else f"{request.program} was not found."
            )
        if missing:
            name = Path(request.program).name if isinstance(request, Compilation) else None
            name = name or ("cuda" if request.with_cuda else "cpp")
            return Built(failure=Reason.MISSING_TOOLCHAIN, output=missing, missing=name)
        if not all(targets.runs_on(flags, architecture) for architecture in self._architectures):
            output = f"Its flags build for another GPU only: {' '.join(flags)}"
            return Built(failure=Reason.NEEDS_OTHER_ARCHITECTURE, output=output)
        return None

    def _build(self, request: BuildRequest, key: str, build: Build) -> Built | None:
        """None if the stock build is still to confirm a failure."""
        if isinstance(request, Compilation):
            with self.cache.draft() as draft:
                return self._keep(self._compile("own", request, "", draft), draft, key)
        obstacle = self._kit.obstacle(request) if self._kit else None
        if obstacle or not self._kit:
            return self._stock(request, key, obstacle)
        with self.cache.draft() as draft:
            built = self._compile("thin", self._kit.applied_to(request), request.module_name(key), draft)
            if not built.failure or self._kit.fails_in_both(request, built.output):
                return self._keep(built, draft, key)
        confirm = partial(self._stock, request, key, first_error(built.output))
        build.continue_in(self._confirming, confirm, is_slow=True)
        return None

    def _stock(self, extension: Extension, key: str, why: str | None) -> Built:
        with self.cache.draft() as draft:
            built = self._compile("stock", extension, extension.module_name(key), draft)
            return self._keep(built.model_copy(update={"why_stock": why}), draft, key)

    def _keep(self, built: Built, draft: Path, key: str) -> Built:
        if built.failure and not _is_lasting(built):
            return built
        self.cache.put(key, built, draft)
        unwritten = Built(failure=Reason.VERIFIER_ERROR, output=f"Cannot write {self.cache.folder}.")
        return self.cache.get(key) or unwritten

    def _compile(self, method: str, build: BuildRequest, name: str, destination: Path) -> Built:
        """Runs a compiler. If it dies it is run once more, since one death need not be the kernel's fault."""
        attempt = partial(self._compile_once, method, build, name, destination)
        return attempt() if (built := attempt()).failure is Reason.PROCESS_DIED else built

    def _compile_once(self, method: str, build: BuildRequest, name: str, destination: Path) -> Built:
        environment = {"TORCH_CUDA_ARCH_LIST": ";".join(self._architectures), **_BUILT_ONCE}
        request = Compile(build=build, module_name=name)
        with (
            Phases(f"{method} build"),
            self._launcher.start(Role.COMPILE, environment, niceness=BACKGROUND) as worker,
        ):
            try:
                output = worker.channel.ask(request, Compiled, self._settings.build_timeout_s).errors
                if output is None:
                    copy_out(worker.scratch / ARTIFACT, destination / ARTIFACT)
            except TimeoutError:
                return self._unfinished(worker.end().cpu_s)
            except (EOFError, GarbledError, OSError):
                ending = worker.end()
                is_short = (ending.over_memory or ending.was_killed) and self._excuses.builds_lack_memory()
                reason = Reason.OUT_OF_MEMORY if is_short else Reason.PROCESS_DIED
                return Built(failure=reason, output=f"{ending.log}\nThe build {ending}.")
            failure, missing = (None, None) if output is None else self._excuses.for_build(output)
            return Built(
                module_name=name,
                method=method,
                cpu_s=worker.end().cpu_s,
                failure=failure,
                missing=missing,
                output=_diagnostics(output or ""),
            )

    def _unfinished(self, cpu_s: float) -> Built:
        """The result of a build that did not finish.

        Builds run at the lowest priority, so on a busy machine a slow build is not the kernel's fault.
        """
        output = f"The build took more than {self._settings.build_timeout_s:g} s"
        if cpu_s < self._settings.build_timeout_s / 2 and self._excuses.machine_is_busy():
            return Built(
                failure=Reason.VERIFIER_ERROR, output=f"{output}, but had a core for only {cpu_s:.0f} s."
            )
        return Built(failure=Reason.TIMED_OUT, output=f"{output}.")


def _is_lasting(failed: Built) -> bool:
    """Whether the result can be cached, because no change to the machine could alter it."""
    return failed.failure is reason_for(failed.output) is Reason.COMPILE_ERROR and not missed_in(
        failed.output
    )


def copy_out(source: Path, target: Path) -> None:
    """Copies a file out of a scratch folder. Untrusted code ran there, and could have left a link to any file."""
    with os.fdopen(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError
        target.write_bytes(file.read())


def _diagnostics(output: str) -> str:
    """The compiler's output without the echoed commands, which are most of it, or the scratch folder's name."""
    lines = (line for line in output.split("\n") if "-DTORCH_EXTENSION_NAME" not in line)
    text = re.sub(r"/\S*/reverify-\w+/", "", "\n".join(lines))
    error = FIRST_ERROR.search(text)
    start = error.start() if error and error.end() > _MOST_OUTPUT_CHARS // 2 else 0  # warnings can be endless
    return text[start : start + _MOST_OUTPUT_CHARS]
