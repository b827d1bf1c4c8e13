"""Finding torch and the compilers, without importing torch."""

import ctypes
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from reverify.errors import SetupError
from reverify.languages import LANGUAGES
from schemas.ids import content_id

# Everything else in the caller's environment, tokens above all, stays with the caller.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CPLUS_INCLUDE_PATH", "CC", "CXX")


class Toolchain:
    def __init__(self) -> None:
        spec = importlib.util.find_spec("torch")
        if spec is None or spec.origin is None:
            raise SetupError("PyTorch is not installed. Install it with `pip install torch`.")
        self.torch_folder = Path(spec.origin).parent
        stated = dict(
            re.findall(r"^(\w+)[^=\n]*= '(.*)'", (self.torch_folder / "version.py").read_text(), re.M)
        )
        self.torch_version: str = stated["__version__"]
        self.torch_has_cuda = "cuda" in stated
        self._path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
        self.cxx = shutil.which(os.environ.get("CXX", "c++"), path=self._path)
        self.ninja = shutil.which("ninja", path=self._path)
        self._wheels = sorted((self.torch_folder.parent / "nvidia").glob("*"))
        self.cuda_home = self._find_cuda_home()

    @cached_property
    def cuda_version(self) -> str | None:
        match = self.cuda_home and re.search(
            r"\bV(\d\S+)", _printed(self.cuda_home / "bin" / "nvcc", "--version")
        )
        return match[1] if match else None

    @cached_property
    def triton_version(self) -> str | None:
        try:
            return importlib.metadata.version("triton")
        except importlib.metadata.PackageNotFoundError:
            return None

    @cached_property
    def fingerprint(self) -> str:
        """Differs whenever the same sources could build into another library."""
        compiler = self.cxx and _printed(self.cxx, "--version")
        paths = [os.environ.get(name) for name in ("CC", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")]
        return content_id(
            self.torch_version,
            self.cuda_version,
            compiler,
            sys.implementation.cache_tag,
            paths,
            *self._libraries,
        )

    @cached_property
    def _libraries(self) -> list[Path]:
        """The folders of the header libraries that are installed, such as CUTLASS."""
        return [folder for language in LANGUAGES.values() for folder in language.include_paths()]

    @cached_property
    def _driver_folders(self) -> list[Path]:
        """Where `-lcuda` is found, if not by the linker itself. Containers often mount the driver apart."""
        loaded = [Path(name) for name in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if name]
        stubs = [self.cuda_home / "lib64" / "stubs"] if self.cuda_home else []
        return [folder for folder in (*stubs, *loaded) if (folder / "libcuda.so").exists()][:1]

    def missing(self, *, cuda: bool) -> str | None:
        """What stands in the way of compiling an extension."""
        if not self.cxx:
            return "No C++ compiler was found. Install g++, or name one in CXX."
        if not self.ninja:
            return "ninja was not found. Install it with `pip install ninja`."
        if not Path(sysconfig.get_path("include", "posix_prefix"), "Python.h").exists():
            return "Python.h was not found. Install Python's development package, such as python3-dev."
        if cuda and not self.cuda_home:
            return "nvcc was not found. Install the CUDA toolkit, or name its folder in CUDA_HOME."
        return None

    def program(self, name: str) -> str | None:
        return shutil.which(
            name, path=os.pathsep.join([self._path, str(Path(self.cuda_home or "/usr", "bin"))])
        )

    def has_header(self, name: str) -> bool:
        """Whether a CUDA extension could include it."""
        toolkit = [self.cuda_home / "include", self.cuda_home / "include" / "cccl"] if self.cuda_home else []
        folders = [*toolkit, *self._libraries, *(wheel / "include" for wheel in self._wheels)]
        test = f"#if !__has_include(<{name}>)\n#error\n#endif\n"
        return self.succeeds(
            [self.cxx or "c++", *(f"-I{folder}" for folder in folders), "-E", "-xc++", "-"], test
        )

    def has_library(self, name: str) -> bool:
        """Whether a CUDA extension could link it."""
        toolkit = [self.cuda_home / "lib64", self.cuda_home / "lib"] if self.cuda_home else []
        toolkit += self._driver_folders
        in_wheels = (
            file.name.partition(".so")[0] for wheel in self._wheels for file in wheel.glob("lib/*.so*")
        )
        found = any((folder / name).exists() for folder in toolkit) or name.removesuffix(".so") in in_wheels
        return found or self._linked_file(name).is_absolute()

    @property
    def runtime_is_older(self) -> bool:
        """Whether Python loads a C++ runtime that lacks symbols of the compiler's, as it may in a conda environment."""
        ctypes.CDLL("libstdc++.so.6")
        loaded = re.search(r"/\S*/libstdc\+\+\.so\S*", Path("/proc/self/maps").read_text())
        if not loaded or not (linked := self._linked_file("libstdc++.so")).is_absolute():
            return False
        ours, theirs = (
            set(re.findall(rb"(?:GLIBCXX|CXXABI)_[\d.]+", f.read_bytes())) for f in (Path(loaded[0]), linked)
        )
        return not theirs <= ours

    def succeeds(self, command: list[str], text: str = "") -> bool:
        """Runs a command of our own, never one from a trace."""
        variables = {"CUDA_HOME": str(self.cuda_home)} if self.cuda_home else {}
        try:
            done = subprocess.run(
                [self.program(command[0]) or command[0], *command[1:]],
                input=text.encode(),
                env=os.environ | variables,
                capture_output=True,
                timeout=60,
                check=False,
            )
        except (OSError, subprocess.SubprocessError):
            return False
        return done.returncode == 0

    def environment(self, cache: Path) -> dict[str, str]:
        """The environment variables that workers get.

        A toolkit that came from pip has its headers and libraries spread over wheels.
        """
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "PATH": self._path,
            # torch.compile's workers would open the GPU, which no child can behind the walls.
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }
        if not (
            self.torch_folder / "__pycache__"
        ).exists():  # as in many images; it triples the time to import
            variables["PYTHONPYCACHEPREFIX"] = str(cache / "bytecode")
        if self.cuda_home:
            variables["CUDA_HOME"] = str(self.cuda_home)
            variables["PATH"] += os.pathsep + str(self.cuda_home / "bin")
        includes = [str(wheel / "include") for wheel in self._wheels]
        links = [*([self._link_folder(cache)] if self._wheels else []), *map(str, self._driver_folders)]
        libraries = list(map(str, self._libraries))
        for name, added in (("CPATH", libraries), ("CPLUS_INCLUDE_PATH", includes), ("LIBRARY_PATH", links)):
            if added:
                variables[name] = os.pathsep.join(filter(None, [variables.get(name), *added]))
        for language in LANGUAGES.values():
            variables |= language.environment()
        return variables

    def folders(self) -> list[Path]:
        """Where the toolchain lives."""
        programs = [Path(program).resolve().parents[1] for program in (self.cxx, self.ninja) if program]
        named = [folder for name in _INHERITED[1:5] for folder in os.environ.get(name, "").split(os.pathsep)]
        cuda = [self.cuda_home] if self.cuda_home else []
        given = (Path(name) for name in named if name.startswith("/"))
        return [self.torch_folder.parent, *programs, *cuda, *given, *self._libraries]

    def _linked_file(self, name: str) -> Path:
        """Only the name again, if the compiler does not find it."""
        return Path(_printed(self.cxx or "c++", f"-print-file-name={name}").strip())

    def _find_cuda_home(self) -> Path | None:
        on_path = shutil.which("nvcc", path=self._path)
        homes = [
            os.environ.get("CUDA_HOME"),
            os.environ.get("CUDA_PATH"),
            on_path and Path(on_path).parents[1],
        ]
        candidates = (Path(home) for home in (*homes, "/usr/local/cuda", *self._wheels) if home)
        with_nvcc = [home for home in candidates if (home / "bin" / "nvcc").exists()]
        # A whole toolkit comes before a folder that only has a link to nvcc.
        return min(with_nvcc, key=lambda home: not (home / "nvvm").exists(), default=None)

    def _link_folder(self, cache: Path) -> str:
        """Wheels ship `libcufft.so.12` but no `libcufft.so`, which is the name that a linker looks for."""
        folder = cache / "links" / content_id(self._wheels, self.torch_version)
        folder.mkdir(parents=True, exist_ok=True)
        for library in (file for wheel in self._wheels for file in wheel.glob("lib/lib*.so.*")):
            with suppress(FileExistsError):
                (folder / (library.name.partition(".so.")[0] + ".so")).symlink_to(library)
        return str(folder)


def _printed(program: str | Path, option: str) -> str:
    try:
        return subprocess.check_output([program, option], text=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""
