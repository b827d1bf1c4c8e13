"""What common programs do to files, by their names and arguments."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pipeline.ingest.transcripts.actions import UnknownChange
from pipeline.ingest.transcripts.paths import ANY


def _names(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


READERS = _names("cat head tail less more nl bat grep egrep rg sed awk diff")
"""Programs that print the files that they are given."""
INFALLIBLE = _names("cd pushd popd mkdir echo printf export set : true chmod touch cat tee cp mv rm sed")
"""Programs whose output shows it if they fail. If it does not, the command after `&&` has run."""
INERT = (
    READERS
    | INFALLIBLE
    | _names(
        "ls pwd git wc find sort uniq cut tr which sleep date md5sum sha256sum stat du df nvidia-smi ps kill pkill",
        "pgrep pip clear test [ [[ patch apply_patch cmp tree file jq xargs exit for case read unset rmdir ln perl",
    )
)
"""Programs that run no kernel."""
SHELLS = frozenset({"bash", "sh", "zsh", "source", "."})
PYTHON = re.compile(r"python[\d.]*")

_WRAPPERS = _names("sudo env time timeout nohup nice stdbuf command exec xargs uv run")
_REWRITERS = _names(
    "nano vi vim nvim ed ex emacs truncate black isort autopep8 yapf autoflake dos2unix sponge"
)
_COPIERS = _names("rsync scp install ln")


def unwrapped(words: list[str]) -> list[str]:
    """The command without its wrappers, such as `timeout 60 env A=1` or `launcher --gpu 0 --`."""
    for position, word in enumerate(words):
        if word in ("--", "-exec") and words[0] not in INERT - {"find"} and words[position + 1 :]:
            words = words[position + 1 :]
            break
    start, is_wrapped = 0, False
    for word in words:
        is_wrapped |= word in _WRAPPERS
        if not (word in _WRAPPERS or re.match(r"\w+=", word) or (is_wrapped and re.match(r"-|\d", word))):
            break
        start += 1
    return [ANY if word == "{}" else word for word in words[start:]]


def operands_of(arguments: list[str]) -> list[str]:
    return [word for word in arguments if word and not word.startswith("-")]


def unknown_changes(program: str, arguments: list[str]) -> Iterator[UnknownChange]:
    """The files that a program changes in a way that its command does not spell out."""
    operands, options = operands_of(arguments), set(arguments)
    rewrites = (
        program in _REWRITERS
        or (program == "ruff" and options & {"format", "--fix"} and not options & {"--check", "--diff"})
        or (
            program in ("clang-format", "perl", "awk", "gawk")
            and any(re.match(r"-\w*i", a) for a in arguments)
        )
    )
    if rewrites:
        yield from _named_or_any(operands)
    elif program in _COPIERS:
        yield from _named_or_any(operands[-1:])
    elif program == "dd":
        yield from (UnknownChange(word[3:]) for word in arguments if word.startswith("of="))
    elif program in ("curl", "wget"):
        yield from (UnknownChange(b) for a, b in pairwise(arguments) if a in ("-o", "-O"))
    elif program == "unzip" or (program == "tar" and arguments and "x" in arguments[0]):
        yield UnknownChange()


def _named_or_any(operands: list[str]) -> Iterator[UnknownChange]:
    named = list(filter(looks_like_a_file, operands))
    yield from map(UnknownChange, named) if named else [UnknownChange()]


def looks_like_a_file(word: str) -> bool:
    return re.fullmatch(r"\S+\.[A-Za-z]\w{0,4}", word) is not None
