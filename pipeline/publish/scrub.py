"""Taking secrets out of text. Arrow finds the few cells that may hold one, and Python rewrites those."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.publish.secrets import RULES, START, Kind, Rule

_STAND_INS = {
    Kind.TOKEN: "REDACTED_TOKEN",
    Kind.EMAIL: "REDACTED_EMAIL",
    Kind.ADDRESS: "REDACTED_ADDRESS",
    Kind.ACCOUNT: "REDACTED_USER",
}
_LEARNED = [rule for rule in RULES if rule.kind in (Kind.TOKEN, Kind.ACCOUNT)]
_VALUES_IN_A_RULE = 200
_PATTERN_CHARS = 4000  # hints are joined up to this length, which RE2 runs quickly
_SMALL_BYTES = 200_000  # compiling the hints takes longer than searching this much
# Long, and changing between small letters and capitals or digits more often than words do.
_LONG, _RESTLESS = "[A-Za-z0-9]{24}", "(?:[a-z]{1,3}[A-Z0-9]{1,3}){4}"
_RANDOM = re.compile(r"(?<![\w+/-])(?!_Z|toolu_|call_|msg_)[\w+/-]{24,200}(?![\w+/-])", re.ASCII)


class Scrubber:
    """Call `learn` on all tables first, so that a secret that is recognised in one place goes from every other.

    Several threads can use it at once.
    """

    def __init__(self) -> None:
        self.counts = Counter(dict.fromkeys(map(str, Kind), 0))
        self.to_review: Counter[str] = Counter()
        """What is left that looks random."""
        self._seen: dict[Kind, set[str]] = {kind: set() for kind in Kind}
        self._counting = threading.Lock()

    def learn(self, table: pa.Table) -> None:
        small, large = _by_size(table)
        for texts in (small, *large):
            suspects = texts.filter(_hinted(texts, _LEARNED))
            for rule in _LEARNED if len(suspects) else ():
                for text in suspects.filter(_hinted(suspects, [rule])).to_pylist():
                    self._seen[rule.kind].update(match["secret"] for match in _matches(rule, text))

    def table(self, table: pa.Table, *, count: bool = True) -> pa.Table:
        """Scrubs a table.

        Pass `count` only the first time that a text is scrubbed, so that no secret is counted twice.
        """
        counts, to_review = Counter[str](), Counter[str]()
        suspects_among = partial(_hinted, rules=self._rules, or_else=[_LONG] * count)
        table = table.combine_chunks()
        small_are_clean = not suspects_among(_by_size(table)[0]).true_count

        def scrubbed(texts: pa.Array) -> pa.Array:
            if (small_are_clean and _is_small(texts)) or not (suspects := suspects_among(texts)).true_count:
                return texts
            some = _scrubbed(texts.filter(suspects), self._rules, counts)
            if count:
                to_review.update(_random_words(some))
            return pc.replace_with_mask(texts, suspects, some)

        columns = [_in_strings(_whole(column), scrubbed) for column in table.columns]
        if count:
            with self._counting:
                self.counts.update(counts)
                self.to_review.update(to_review)
        return pa.Table.from_arrays(columns, schema=table.schema)

    def text(self, text: str) -> str:
        return str(self.table(pa.table({"text": [text]}), count=False)[0][0].as_py())

    @cached_property
    def _rules(self) -> list[Rule]:
        """A plain word such as `models` is more likely code than a name or a password, unless its place says so."""
        tokens, names = (self._seen[kind] - {_STAND_INS[kind]} for kind in (Kind.TOKEN, Kind.ACCOUNT))
        tokens |= {token.partition(":")[2] for token in tokens}  # from a URL's `user:password`
        telling_tokens = {
            t for t in tokens if 8 <= len(t) < 300 and not re.fullmatch(r"[a-z_-]+|[A-Z_]+|\d+", t)
        }
        telling_names = {name for name in names if len(name) > 4 and re.search(r"[\d. ]", name)}
        return [
            *RULES,
            *(Rule(Kind.TOKEN, values, f"(?P<secret>{values})") for values in _alternatives(telling_tokens)),
            *(
                Rule(
                    Kind.ACCOUNT,
                    rf"(?:{values})@|(?:~|USER=|LOGNAME=)(?:{values})",
                    rf"(?:(?<=USER=)|(?<=LOGNAME=)|(?<=[ :]~)(?=[\w.-]{{1,64}}/)|{START}(?=[\w.-]{{1,64}}@[\w-]+:))"
                    rf"(?P<secret>{values})(?!\w)",
                )
                for values in _alternatives(names)
            ),
            *(
                Rule(Kind.ACCOUNT, values, rf"{START}(?P<secret>{values})(?![A-Za-z0-9])")
                for values in _alternatives(telling_names)
            ),
        ]


def _alternatives(values: set[str]) -> Iterator[str]:
    """Patterns that match these, the longest first, in pieces that RE2 can hold."""
    escaped = [
        re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", v) for v in sorted(values, key=lambda v: (-len(v), v))
    ]
    for start in range(0, len(escaped), _VALUES_IN_A_RULE):
        yield "|".join(escaped[start : start + _VALUES_IN_A_RULE])


def _hinted(texts: pa.Array, rules: list[Rule], or_else: Sequence[str] = ()) -> pa.Array:
    patterns: list[str] = []
    for hint in (*or_else, *(rule.hint for rule in rules)):
        fits = patterns and len(patterns[-1]) + len(hint) < _PATTERN_CHARS
        patterns.append(f"{patterns.pop()}|(?:{hint})" if fits else f"(?:{hint})")
    return reduce(pc.or_, (pc.match_substring_regex(texts, pattern) for pattern in patterns)).fill_null(False)


def _matches(rule: Rule, text: str) -> Iterator[re.Match[str]]:
    return filter(rule.holds, re.finditer(rule.pattern, text))


def _random_words(texts: pa.Array) -> Iterator[str]:
    for hint in (_LONG, _RESTLESS):
        texts = texts.filter(pc.match_substring_regex(texts, hint))
    for text in texts.to_pylist():
        for word in _RANDOM.findall(text):
            if any(map(_is_no_name, re.findall(f"{_LONG}[A-Za-z0-9]*", word))):
                yield word


def _is_no_name(piece: str) -> bool:
    in_words = sum(map(len, re.findall("[A-Z]?[a-z]{2,}", piece)))
    return bool(re.search(_RESTLESS, piece)) and in_words < 0.8 * len(piece)


def _is_small(texts: pa.Array) -> bool:
    return bool(texts.nbytes < _SMALL_BYTES)


def _by_size(table: pa.Table) -> tuple[pa.Array, list[pa.Array]]:
    """All of its text: the small columns joined, so that one search does for them all, and the large ones."""
    small, large = [pa.array([], pa.string())], list[pa.Array]()

    def sort(texts: pa.Array) -> pa.Array:
        (small if _is_small(texts) else large).append(texts)
        return texts

    for column in table.columns:
        _in_strings(_whole(column), sort)
    return pa.concat_arrays(small), large


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which always copies


def _in_strings(array: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if pa.types.is_string(array.type):
        return change(array) if array.null_count < len(array) else array
    if pa.types.is_list(array.type):
        values = _in_strings(array.values, change)
        return pa.ListArray.from_arrays(array.offsets, values, type=array.type, mask=array.is_null())
    if pa.types.is_struct(array.type):
        children = [_in_strings(child, change) for child in array.flatten()]
        if array.type.names == ["name", "value"]:  # a value can be known for a secret only by its name
            told = pc.binary_join_element_wise(*children, "=")
            children[1] = pc.if_else(pc.equal(change(told), told), children[1], _STAND_INS[Kind.TOKEN])
        return pa.StructArray.from_arrays(children, fields=list(array.type), mask=array.is_null())
    return array


def _scrubbed(texts: pa.Array, rules: list[Rule], counts: Counter[str]) -> pa.Array:
    """One pass finds the texts that any rule may change, and only those meet each rule."""
    suspects = _hinted(texts, rules)
    if not suspects.true_count:
        return texts
    some = texts.filter(suspects)
    for rule in rules:
        if (hinted := _hinted(some, [rule])).true_count:
            cleaned = [_without(text, rule, counts) for text in some.filter(hinted).to_pylist()]
            some = pc.replace_with_mask(some, hinted, pa.array(cleaned, pa.string()))
    return pc.replace_with_mask(texts, suspects, some)


def _without(text: str, rule: Rule, counts: Counter[str]) -> str:
    pieces, position = [], 0
    for match in _matches(rule, text):
        pieces += [text[position : match.start("secret")], _STAND_INS[rule.kind]]
        position = match.end("secret")
        counts[rule.kind] += match["secret"] != _STAND_INS[rule.kind]
    return "".join([*pieces, text[position:]])
