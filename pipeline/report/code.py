"""Kernels as HTML: highlighted, and as differences."""

import difflib
import html
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from markupsafe import Markup, escape
from pygments.lexer import RegexLexer, bygroups
from pygments.token import STANDARD_TYPES, Comment, Keyword, Name, Number, String, Text

_PYTHON = (
    "and|as|assert|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda"
    "|not|or|pass|raise|return|try|while|with|yield|None|True|False"
)
_CUDA = (
    r"auto|bool|break|case|char|const|constexpr|continue|dim3|do|double|else|extern|false|float\d?|for|half|if"
    r"|inline|u?int(?:\d+_t|\d)?|long|namespace|nullptr|return|size_t|sizeof|static|struct|switch|template|true"
    r"|typename|unsigned|using|void|while|__\w+__"
)
_NUMBER = (r"\d[\w.]*", Number)
_PLACE = re.compile(r"\((?:(kernel|reference)\.py )?line (\d+)(?=: )")  # as the verifier ends a diagnostic
_MOST_DIFF_LINES = 3000  # difflib is quadratic in them
_CONTEXT = 2


def _plain(keywords: str) -> tuple[str, object]:
    """Everything up to the next token of interest, in one match."""
    return rf"(?:[^\w#\"'@/]+|(?!(?:{keywords})\b)[^\W\d]\w*(?!\w))+", Text


class _KernelLexer(RegexLexer):
    """Python with CUDA in its strings. Pygments' own lexer paints all of that as one string, and is slower."""

    tokens = {
        "root": [
            (r"(\w*)(\"\"\"|''')(?=(?:(?!\2)[^;{])*[;{])", bygroups(String, String), "cuda"),
            (r"(?s)(\"\"\"|''').*?(?:\1|\Z)", String),
            _plain(_PYTHON),
            (rf"(?:{_PYTHON})\b", Keyword),
            (r"#.*", Comment),
            (r"@[A-Za-z_][\w.]*", Name.Decorator),
            (r"([\"'])(?:\\.|(?!\1).)*\1", String),
            _NUMBER,
            (r"(?s).", Text),
        ],
        "cuda": [
            _plain(_CUDA),
            (rf"(?:{_CUDA})\b", Keyword),
            (r"\"\"\"|'''", String, "#pop"),
            (r"//.*|/\*(?s:.*?)\*/", Comment),
            (r"# *\w+", Name.Decorator),
            (r"\"(?:\\.|[^\"\n])*\"(?!\")", String),
            _NUMBER,
            (r"(?s).", Text),
        ],
    }


@lru_cache(maxsize=64)
def highlighted(source: str) -> tuple[str, ...]:
    """Each line as HTML."""
    parts = []
    for kind, run in groupby(_KernelLexer().get_tokens_unprocessed(source), key=lambda token: token[1]):
        text = html.escape("".join(token[2] for token in run), quote=False)
        if kind is not Text:
            start = f'<i class="{STANDARD_TYPES[kind]}">'
            text = start + text.replace("\n", f"</i>\n{start}") + "</i>"
        parts.append(text)
    return tuple("".join(parts).split("\n"))


def numbered(source: str, name: str) -> Markup:
    """Line 12 has the address `#<name>-12`. The style sheet draws the numbers, so a copy of the code has none."""
    lines = enumerate(highlighted(source.removesuffix("\n")), 1)
    return Markup("".join(f'<span id="{name}-{n}"><b></b>{line}\n</span>' for n, line in lines))


def pointing(diagnostic: str) -> Markup:
    """The diagnostic, with a link to the line that it names."""
    if not (place := _PLACE.search(diagnostic)):
        return escape(diagnostic)
    link = Markup('<a href="#{}-{}">{}</a>').format(place[1] or "kernel", place[2], place[0][1:])
    return diagnostic[: place.start() + 1] + link + diagnostic[place.end() :]


def difference(before: str, after: str) -> Iterator[tuple[str, str]]:
    """The lines of a diff, in runs of one kind: `added`, `removed`, `place` or `same`."""
    old, new = (text.split("\n")[:_MOST_DIFF_LINES] for text in (before, after))
    start = _lines_alike(old, new)
    end = _lines_alike(old[start:][::-1], new[start:][::-1])
    start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)  # most edits are small, and difflib is slow
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        yield "place", f"At line {start + hunk[0][3] + 1}:"
        for change, old_from, old_to, new_from, new_to in hunk:
            was, now = old[old_from:old_to], new[new_from:new_to]
            runs = [("same", " ", was)] if change == "equal" else [("removed", "-", was), ("added", "+", now)]
            yield from ((kind, mark + f"\n{mark}".join(lines)) for kind, mark, lines in runs if lines)


def _lines_alike(old: list[str], new: list[str]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
