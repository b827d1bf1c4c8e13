"""Which GPU architectures a build is for. An architecture is a compute capability, such as `9.0`."""

import re
from collections.abc import Sequence

_TARGET = re.compile(r"(-arch|--gpu-architecture|code)[= ]+([\"'\[]?(?:(?:sm|compute)_\d+[af]?,?)+)")
_NATIVE = re.compile(r"(?:(?:-arch|--gpu-architecture)=)?native")


def runs_on(cuda_flags: Sequence[str], architecture: str) -> bool:
    """False if the flags name GPU architectures, and code for none of them can run on this one."""
    usable = [
        _covers(int(digits), suffix, architecture, has_ptx=kind == "compute" or option != "code")
        for option, listed in _TARGET.findall(" ".join(cuda_flags))
        for kind, digits, suffix in re.findall(r"(sm|compute)_(\d+)([af]?)", listed)
    ]
    return any(usable) or not usable


def flags_for(arch_list: str | None, architectures: Sequence[str]) -> list[str]:
    """A solution's own TORCH_CUDA_ARCH_LIST, cut down to these GPUs. Empty if the plain targets do as well.

    Only a target such as `9.0a` or `10.0f` matters, since it admits instructions that the plain one lacks.
    """
    listed = [(int(a + b), suffix) for a, b, suffix in re.findall(r"(\d{1,2})\.(\d)([af])", arch_list or "")]
    targets = [
        next(
            (f"{number}{suffix}" for number, suffix in listed if _covers(number, suffix, architecture)),
            architecture.replace(".", ""),
        )
        for architecture in architectures
    ]
    return [] if all(map(str.isdecimal, targets)) else _gencodes(targets)


def without_native(arguments: Sequence[str], architectures: Sequence[str]) -> list[str]:
    """`-arch=native` asks the GPU, and a compiler here sees none."""
    digits = [architecture.replace(".", "") for architecture in architectures]
    changed: list[str] = []
    for argument in arguments:
        if not _NATIVE.fullmatch(argument):
            changed.append(argument)
            continue
        if argument == "native":
            del changed[-1:]
        changed += [f"-arch=sm_{digits[0]}"] if len(digits) == 1 else _gencodes(digits)
    return changed


def _gencodes(targets: Sequence[str]) -> list[str]:
    return [f"-gencode=arch=compute_{target},code=sm_{target}" for target in dict.fromkeys(targets)]


def _covers(target: int, suffix: str, architecture: str, *, has_ptx: bool = False) -> bool:
    """Whether code for this target runs on that architecture.

    A target that ends in `a` runs on its own architecture alone, and one in `f` on later ones of the
    same family too. PTX runs on all later architectures.
    """
    ours = int(architecture.replace(".", ""))
    if suffix == "a":
        return target == ours
    return target <= ours and (target // 10 == ours // 10 or (has_ptx and not suffix))
