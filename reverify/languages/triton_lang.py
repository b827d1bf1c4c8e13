"""Triton. Its functions are compiled before the kernel has a GPU, and handed to its runners.

Whatever that misses, or compiles for other arguments than the real ones, a runner compiles itself.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from reverify.build.machine_code import MATRIX_INSTRUCTION
from reverify.errors import NotVerifiedError
from reverify.languages.base import Language
from schemas import Reason
from schemas.verification import MachineCode

_COMPILE_ERRORS = ("CompilationError", "UnsupportedLanguageConstruct", "CompileTimeAssertionFailure")


class Triton(Language):
    name = "triton"
    title = "Triton kernels"
    marks = "triton"
    module = "triton"
    advice = "pip install triton"
    needs_gpu = True
    compiles_ahead = True

    def prepare_ahead(self, call: Callable[[], object], folder: Path) -> None:
        _only_compile()
        try:
            call()
        finally:
            shutil.copytree(_cache(), folder)

    def adopt(self, folder: Path) -> None:
        shutil.copytree(folder, _cache(), dirs_exist_ok=True)
        for index in _cache().glob("*/__grp__*"):  # each lists its files by their absolute paths
            names = json.loads(index.read_text())["child_paths"]
            index.write_text(json.dumps({"child_paths": {name: str(index.parent / name) for name in names}}))

    def noting_launches(self, launched: list[MachineCode]) -> AbstractContextManager[object]:
        """Notes the variants that are launched, and not the others that were tuned."""
        from unittest import mock

        kernels = getattr(sys.modules.get("triton.compiler.compiler"), "CompiledKernel", None)
        if not (original := getattr(kernels, "launch_metadata", None)):
            return nullcontext()

        def note(kernel: Any, *arguments: Any) -> Any:
            with suppress(AttributeError, KeyError):  # another version of Triton
                code = MachineCode(
                    registers=kernel.n_regs,
                    spill_bytes=4 * kernel.n_spills,
                    shared_memory_bytes=kernel.metadata.shared,
                    uses_tensor_cores=bool(MATRIX_INSTRUCTION.search(kernel.asm["ptx"])),
                )
                launched.append(code)
            return original(kernel, *arguments)

        return mock.patch.object(kernels, "launch_metadata", note)

    def diagnose(self, error: BaseException) -> NotVerifiedError | None:
        from reverify.runtime.blame import describe

        if type(error).__name__ not in _COMPILE_ERRORS:
            return None
        return NotVerifiedError(Reason.COMPILE_ERROR, describe(error, _what_is_wrong(error)))


def _what_is_wrong(error: BaseException) -> str:
    """The cause of a Triton error.

    It follows the place, the excerpt and the caret, or is in the exception's own cause.
    """
    excerpt = ""
    while True:
        above, caret, message = str(error).rpartition("^")
        if caret and type(error).__name__ in _COMPILE_ERRORS:
            excerpt = above.rstrip().rpartition("\n")[2].strip()
        else:
            message = f"{type(error).__name__}: {error}"
        if message.strip() or error.__cause__ is None:
            return f"{' '.join(message.split()):.300} [at `{excerpt:.120}`]"
        error = error.__cause__


def _cache() -> Path:
    folder = Path(os.environ["TRITON_HOME"], ".triton", "cache")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _only_compile() -> None:
    """From now on, a launch only compiles."""
    from triton.runtime import Autotuner, JITFunction, driver

    driver.active.get_current_stream = lambda _: 0
    launch = JITFunction.run

    def run(function: Any, *arguments: Any, warmup: bool, **keywords: Any) -> Any:
        compiled = launch(function, *arguments, warmup=True, **keywords)
        driver.active.launcher_cls(compiled.src, compiled.metadata)  # a C module, which is cached too
        return compiled

    def bench(tuner: Any, *arguments: Any, config: Any, **keywords: Any) -> list[float]:
        tuner.fn.run(*arguments, **keywords, **config.all_kwargs())
        return [1.0, 1.0, 1.0]

    JITFunction.run, Autotuner._bench = run, bench
