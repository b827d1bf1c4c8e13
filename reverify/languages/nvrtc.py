"""CUDA that a solution compiles with NVRTC, through cuda-python or CuPy. Both are taken over to ask for a build."""

import ctypes
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from reverify.build import nvrtc_compiler
from reverify.build.client import BuildClient, failure_of
from reverify.build.requests import ARTIFACT, Built, Compilation
from reverify.errors import NotVerifiedError
from reverify.languages.base import Language
from reverify.languages.sources import gather, is_own
from schemas.record import Record

_INCLUDE_OPTION = re.compile(r"(?:-I ?|--include-path=)(.+)")
_OTHER_OUTPUTS = ("-dlto", "--dlink-time-opt", "-optix-ir", "--optix-ir")


class Program(Record):
    source: str
    name: str
    headers: dict[str, str] = {}
    options: list[str] = []
    expressions: list[str] = []


class Images(Record):
    log: str
    ptx: str = ""
    """In hexadecimal, as the cubin is."""
    cubin: str = ""
    names: dict[str, str] = {}
    """The lowered name of each expression."""
    failed: bool = False


class _ThroughNvrtc(Language):
    needs_gpu = True

    def __init__(self) -> None:
        self._failed: Built | None = None
        """The last build, if it failed. The solution reports that with an exception of its own choosing."""

    def diagnose(self, error: BaseException) -> NotVerifiedError | None:
        return failure_of(self._failed) if self._failed and isinstance(error, Exception) else None

    def _compile(self, program: Program, builds: BuildClient) -> Images | None:
        """None if it has to be compiled in this process after all."""
        library = re.search(r"/\S*/libnvrtc\.so\S*", Path("/proc/self/maps").read_text())
        if not library or any(option in _OTHER_OUTPUTS for option in program.options):
            return None
        own = {
            option: Path(named[1]).absolute()
            for option in program.options
            if (named := _INCLUDE_OPTION.fullmatch(option)) and is_own(Path(named[1]).absolute())
        }
        gathered = gather({}, list(own.values()))
        options = [f"-I{gathered.root}" if option in own else option for option in program.options]
        sent = program.model_copy(update={"options": options, "name": Path(program.name).name})
        built = builds.get(
            Compilation(
                program=sys.executable,
                arguments=["-I", nvrtc_compiler.__file__, library[0], "program.json", ARTIFACT],
                files={**gathered.files, "program.json": sent.model_dump_json()},
                with_cuda=True,
            )
        )
        self._failed = built if built and built.failure else None
        if built and built.library:
            return Images.model_validate_json(built.library.read_bytes())
        return Images(log=built.output if built else "", failed=True)


class Nvrtc(_ThroughNvrtc):
    name = "nvrtc"
    title = "NVRTC kernels"
    marks = "nvrtc"
    module = "cuda.bindings"
    advice = "pip install cuda-bindings"

    def install(self, builds: BuildClient) -> None:
        with suppress(ImportError):  # the solution's own import will say so
            from cuda.bindings import nvrtc

            _Bindings(nvrtc, lambda program: self._compile(program, builds))


class _Bindings:
    """Stands in for NVRTC's bindings.

    The library still makes each program and its handle, but the builder compiles it.
    """

    def __init__(self, nvrtc: Any, compile_program: Callable[[Program], Images | None]) -> None:
        self._real, self._compile = dict(vars(nvrtc)), compile_program
        self._success, self._error = (
            nvrtc.nvrtcResult.NVRTC_SUCCESS,
            nvrtc.nvrtcResult.NVRTC_ERROR_COMPILATION,
        )
        self._programs: dict[int, Program] = {}
        self._images: dict[int, Images] = {}
        vars(nvrtc).update(
            nvrtcCreateProgram=self.create, nvrtcAddNameExpression=self.add, nvrtcCompileProgram=self.compile
        )
        self._serve(nvrtc, "ProgramLog", lambda images: images.log.encode() + b"\0")
        self._serve(nvrtc, "PTX", lambda images: bytes.fromhex(images.ptx))
        self._serve(nvrtc, "CUBIN", lambda images: bytes.fromhex(images.cubin))
        self._answer(nvrtc, "LoweredName", lambda images, name: (images.names[name.decode()].encode(),))

    def create(self, source: bytes, name: bytes | None, count: int, headers: Any, names: Any) -> Any:
        status, handle = self._real["nvrtcCreateProgram"](source, name, count, headers, names)
        if status == self._success:
            included = dict(zip(_texts(names)[:count], _texts(headers), strict=False))
            self._programs[int(handle)] = Program(
                source=source.decode(), name=(name or b"default_program").decode(), headers=included
            )
            self._images.pop(int(handle), None)
        return status, handle

    def add(self, handle: Any, expression: bytes) -> Any:
        self._programs[int(handle)].expressions.append(expression.decode())
        return self._real["nvrtcAddNameExpression"](handle, expression)

    def compile(self, handle: Any, count: int, options: Any) -> Any:
        program = self._programs[int(handle)].model_copy(update={"options": _texts(options)[:count]})
        if (images := self._compile(program)) is None:
            return self._real["nvrtcCompileProgram"](handle, count, options)
        self._images[int(handle)] = images
        return (self._error if images.failed else self._success,)

    def _serve(self, nvrtc: Any, kind: str, data: Callable[[Images], bytes]) -> None:
        def fill(images: Images, buffer: bytes | bytearray) -> tuple[()]:
            """Writes a result into the caller's buffer.

            The real bindings write even into a `bytes`, and solutions rely on that.
            """
            made = data(images)[: len(buffer)]
            target: Any = (
                buffer if isinstance(buffer, bytes) else (ctypes.c_char * len(buffer)).from_buffer(buffer)
            )
            ctypes.memmove(target, made, len(made))
            return ()

        self._answer(nvrtc, f"{kind}Size", lambda images: (len(data(images)),))
        self._answer(nvrtc, kind, fill)

    def _answer(self, nvrtc: Any, what: str, ours: Callable[..., tuple[object, ...]]) -> None:
        def getter(handle: Any, *arguments: Any) -> Any:
            if int(handle) in self._images:
                return self._success, *ours(self._images[int(handle)], *arguments)
            return self._real[f"nvrtcGet{what}"](handle, *arguments)

        setattr(nvrtc, f"nvrtcGet{what}", getter)


class CuPy(_ThroughNvrtc):
    name = "cupy"
    title = "CuPy kernels"
    marks = r"\bcupy\b"
    module = "cupy"
    advice = "pip install cupy-cuda13x, or the one for your CUDA"

    def install(self, builds: BuildClient) -> None:
        with suppress(ImportError, AttributeError):  # a CuPy that is built otherwise compiles for itself
            from cupy.cuda import compiler

            compiler._NVRTCProgram = self._subclass(compiler, builds)

    def _subclass(self, compiler: Any, builds: BuildClient) -> type:
        base, ask = compiler._NVRTCProgram, self._compile

        def init(program: Any, src: Any, name: Any = "", headers: Any = (), *rest: Any, **named: Any) -> None:
            base.__init__(program, src, name, headers, *rest, **named)
            program.has_headers = bool(headers)

        def compile_(program: Any, options: Sequence[str] = (), log_stream: Any = None) -> Any:
            expressions = list(program.name_expressions or ())
            wanted = [
                option for option in options if option != "--pch"
            ]  # each build has a process of its own
            sent = Program(source=program.src, name="kernel.cu", options=wanted, expressions=expressions)
            if program.has_headers or (images := ask(sent, builds)) is None:
                return base.compile(program, options, log_stream)
            if images.failed:
                raise compiler.CompileException(images.log, program.src, program.name, options, "nvrtc")
            if log_stream is not None:
                log_stream.write(images.log)
            image = (
                bytes.fromhex(images.cubin) if program.method == "cubin" else bytes.fromhex(images.ptx)[:-1]
            )
            return image, images.names or None

        return type(base.__name__, (base,), {"__init__": init, "compile": compile_})


def _texts(given: Sequence[bytes] | None) -> list[str]:
    return [text.decode() for text in given or ()]
