"""Which names torch's real headers hold, and which of those the thin ones lack. The preprocessor tells."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from schemas.record import Record

MARK = "thin_torch_cuda_headers_follow"

_NOT_CODE = re.compile(r"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*(define|undef)[ \t]+(\w+)(\(?)", re.MULTILINE)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_TOKEN = re.compile(r"(?:::|\.|->)\s*\w+|\b[A-Za-z_]\w*|[(){};]")


class Names(NamedTuple):
    """What a piece of C++ says."""

    words: set[str]
    outermost: set[str]
    """The unqualified words outside all brackets, among which is every name that it declares globally."""
    macros: set[str]
    """Those that take arguments end in `(`."""

    @classmethod
    def of(cls, source: str) -> Self:
        code = without_text(source)
        macros: dict[str, str] = {}
        for action, name, bracket in _DEFINITION.findall(code):
            macros[name] = name + bracket if action == "define" else ""
        return cls(
            set(_WORD.findall(code)), set(_outermost(_DIRECTIVE.sub("", code))), set(macros.values()) - {""}
        )


class Vocabulary(Record):
    """Of one compiler."""

    words: frozenset[str]
    """Every word of <torch/extension.h>."""
    cuda_words: frozenset[str]
    """Those that torch's CUDA headers add."""
    declared: frozenset[str]
    """What the real headers declare globally, define as a macro, or offer to an unqualified call on a tensor."""
    lacking: frozenset[str]
    """The globals that the thin headers lack."""
    lacking_operators: frozenset[str]
    lacking_macros: frozenset[str]
    invented: frozenset[str]
    """Words and macros that only the thin headers have."""
    of_half: frozenset[str]
    """The globals and macros that come with the half types."""

    @classmethod
    def between(
        cls,
        stock_text: str,
        thin_text: str,
        without_half: str,
        *,
        operators: set[str],
        thin_operators: set[str],
    ) -> Self:
        """The texts are preprocessed, with their definitions kept."""
        stock, thin, light = map(Names.of, (stock_text, thin_text, without_half))
        general = set(_WORD.findall(without_text(stock_text.partition(MARK)[0])))
        return cls(
            words=frozenset(general),
            cuda_words=frozenset(stock.words - general),
            declared=frozenset(stock.outermost | operators | {macro.rstrip("(") for macro in stock.macros}),
            lacking=frozenset(stock.outermost - thin.outermost),
            lacking_operators=frozenset(operators - thin_operators),
            lacking_macros=frozenset(stock.macros - thin.macros),
            invented=frozenset(
                {word for word in thin.words - stock.words if word.lower().startswith("thin_")}
                | {macro.rstrip("(") for macro in thin.macros - stock.macros}
                | (thin.outermost - stock.outermost)
            ),
            of_half=frozenset(
                (thin.outermost - light.outermost) | {m.rstrip("(") for m in thin.macros - light.macros}
            ),
        )


def without_text(source: str) -> str:
    """The source with no comments, and with nothing inside its quotes."""
    return _NOT_CODE.sub(lambda match: " " if match[0][0] == "/" else '""', source)


def _outermost(code: str) -> Iterator[str]:
    """The braces of `extern "C"`, of a plain enum and of a namespace with no name hide nothing."""
    hiding: list[bool] = []
    depth, before = 0, ["", ""]
    for token in _TOKEN.findall(code):
        if token in "({":
            is_open = token == "{" and (before[1] in ("extern", "namespace") or "enum" in before)
            hiding.append(not is_open)
            depth += not is_open
        elif token in ")}":
            depth -= bool(hiding and hiding.pop())
        elif not depth and (token[0].isalpha() or token[0] == "_"):
            yield token
        before = [before[1], token]
