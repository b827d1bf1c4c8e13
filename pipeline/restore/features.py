"""The evidence for where a statement belongs, as named features. `weights.json` says what each is worth."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from pipeline.restore.statements import CLAUSES, Meaning, Statement, meaning_of

FUNCTIONS = frozenset({"def", "method"})
SCOPES = FUNCTIONS | {"class", "module"}
LOOPS = frozenset({"for", "while"})
MODULE = -1
_MOST_BINDERS = 32


class Block(NamedTuple):
    """A block that is still open, in one reading of the statements so far."""

    kind: str
    header: int
    """Index of the statement that opened it."""
    scope: int
    """Header of the function, class or module whose names it binds."""
    sibling: int | None
    """Header of the previous clause of the same compound statement."""
    last: int | None = None
    """The latest statement directly inside it."""
    size: int = 0


class Evidence:
    """Features of one text's statements."""

    def __init__(self, statements: list[Statement], *, blanks_survive: bool) -> None:
        self.statements = statements
        self.meanings = [meaning_of(statement.code) for statement in statements]
        self._blanks_survive = blanks_survive
        self._bound_at: defaultdict[str, list[int]] = defaultdict(list)
        self._used_at: defaultdict[str, list[int]] = defaultdict(list)
        for index, meaning in enumerate(self.meanings):
            for name in meaning.binds | meaning.binds_inside:
                self._bound_at[name].append(index)
            for name in meaning.uses:
                self._used_at[name].append(index)
        # A new definition nearly always ends a function, which bounds how far ahead a use can matter.
        self._function_end = [len(statements)] * len(statements)
        for index in range(len(statements) - 2, -1, -1):
            ends = self.meanings[index + 1].kind in SCOPES
            self._function_end[index] = index + 1 if ends else self._function_end[index + 1]
        self._owners_needed = _owners_needed(self.meanings)

    def boundary(self, block: Block, index: int) -> list[str]:
        """Does `block` go on through statement `index`, or end before it?"""
        assert block.last is not None
        this, last, kind = self.meanings[index], self.meanings[block.last], block.kind
        gap = self._gap(index)
        features = [
            f"{kind} {gap}",
            f"{kind} this={this.kind}",
            f"{kind} last={last.kind}",
            f"{kind} {last.kind}>{this.kind}",
            f"{kind} this={this.kind} {gap}",
            f"{kind} calls={this.callee}",
            f"this={this.kind}",
            f"last={last.kind}",
            f"last={last.kind} defines={this.kind in SCOPES}",
        ]
        if kind in SCOPES:
            return features
        size = min(block.size, 4)
        habit = self._gap_habit(block.header, index)
        features += [
            f"{kind} size={size}",
            f"{kind} size={size} this={this.kind}",
            f"{kind} size={min(size, 2)} last={last.kind}",
            f"{kind} called={last.callee}",
            f"{kind} header={self.meanings[block.header].callee}",
            f"{kind} {gap} {habit}",
            f"{kind} next={self._kind_at(index + 1)} this={this.kind}",
            f"branch {gap}",
            f"branch this={this.kind}",
            f"{kind} clauses_ahead={self._owners_needed[index] > 0}",
        ]
        for relation in self._relations(block, index):
            features += (relation, f"{kind} {relation}", f"{kind} {relation} this={this.kind}")
        return features

    def placement(self, stack: tuple[Block, ...], homes: tuple[Block, ...], index: int) -> list[str]:
        """Does statement `index` make sense in `stack[-1]`? `homes` has each earlier statement's block."""
        this, block = self.meanings[index], stack[-1]
        scope = "module" if block.scope == MODULE else self.meanings[block.scope].kind
        inner = "direct" if block.kind in SCOPES else "nested"
        features = [f"in {scope} {inner} {this.kind}"]
        if scope not in FUNCTIONS or this.kind in ("decorator", "def", "import"):
            features.append(f"in {scope} {this.kind} {this.callee}")
        if this.kind in SCOPES and index and self.meanings[index - 1].kind == "decorator":
            features.append(f"in {scope} decorated {self.meanings[index - 1].callee}")
        open_headers = {b.header for b in stack}
        visible = {b.header for b in stack if b.kind != "class"} | {block.scope}
        for name in this.uses:
            if "." not in name and (reach := self._reach(name, index, homes, open_headers, visible)):
                features.append(f"uses {reach}")
        for name in this.binds:
            if "." not in name and (uses := self._used_at.get(name)):
                if uses[0] < index == self._bound_at[name][0]:
                    features.append(f"in {scope} binds a name used earlier")
                elif uses[-1] >= self._function_end[index] and self._bound_at[name][-1] == index:
                    features.append(f"in {scope} binds a name used in later functions")
            if this.kind in FUNCTIONS and f"self.{name}" in self._used_at:
                features.append(f"in {scope} defines an attribute of self")
        return features

    def strands_a_clause(self, stack: tuple[Block, ...], index: int) -> bool:
        """With only `stack` open at `index`, would an `else` or `except` ahead have nothing to belong to?"""
        needed = self._owners_needed[index] - (self.meanings[index].kind in CLAUSES)
        if needed <= 0:
            return False
        owners = sum(block.kind in ("if", "elif", "try", "except") for block in stack)
        loops = sum(block.kind in LOOPS for block in stack)
        broken = loops and any(m.kind == "break" for m in self.meanings[stack[1].header : index])
        return owners + (loops if broken else 0) < needed

    def _reach(
        self, name: str, index: int, homes: tuple[Block, ...], open_headers: set[int], visible: set[int]
    ) -> str | None:
        """What is wrong with using `name` here, if anything."""
        trouble = None
        binders = self._bound_at.get(name, [])
        earlier = bisect_left(binders, index)
        for binder in reversed(binders[max(0, earlier - _MOST_BINDERS) : earlier]):
            meaning, home = self.meanings[binder], homes[binder]
            if name in meaning.binds_inside:
                if binder in open_headers:
                    return None
                if meaning.kind == "for" and home.scope in visible:
                    return "the variable of a finished loop"
            elif home.header in open_headers and home.scope in visible:
                return None
            elif home.scope in visible:
                if home.scope == MODULE or home.kind in ("else", "with", "try", "except"):
                    return None
                trouble = f"a name bound only under {home.kind}"
            trouble = trouble or "a name out of scope"
        return trouble

    def _relations(self, block: Block, index: int) -> list[str]:
        """How the statement's names and form relate to what the block holds so far."""
        assert block.last is not None
        this, header, last = self.meanings[index], self.meanings[block.header], self.meanings[block.last]
        body = self.meanings[block.header + 1 : index]
        changed = frozenset[str]().union(*(m.changes for m in body))
        older = {name for name in changed if self._bound_before(name, block.header)}
        fresh = changed - older
        unused = {name for name in fresh if not any(name in m.uses - m.changes for m in body)}
        tested = header.uses - {"self"}
        code, last_code = self.statements[index].code, self.statements[block.last].code
        facts = {
            "uses its variable": this.uses & header.binds_inside,
            "its variable is used later": self._used_later(header.binds_inside, index),
            "uses a name from it": this.uses & fresh,
            "a name from it is used later": self._used_later(fresh, index),
            "uses an unused name from it": this.uses & unused,
            "it has unused names": unused,
            "uses what it changed": this.uses & older - this.changes,
            "it has changed something": older,
            "it changed what it tests": changed & tested,
            "changes what it tests": this.changes & tested,
            "uses what it tests": this.uses & tested,
            "changes what it changed": this.changes & changed,
            "changes something older": any(self._bound_before(n, block.header) for n in this.changes),
            "changes a name made just before it": any(
                self._bound_before(n, block.header, within=3) for n in this.changes
            ),
            "binds a name used later": self._used_later(this.binds, index + 1),
            "same form as its last": _form(this) == _form(last),
            "same form as its header": _form(this) == _form(header),
            "starts like its last": code[:8] == last_code[:8],
            "starts like its header": code[:8] == self.statements[block.header].code[:8],
            "same form as before it": block.header and _form(this) == _form(self.meanings[block.header - 1]),
            "its header tests None": "None" in self.statements[block.header].code,
            "its header tests self": "self" in header.uses,
        }
        if block.sibling is not None:
            twin = self.meanings[block.sibling + 1 : block.header]
            owed = frozenset[str]().union(*(m.changes for m in twin)) - changed
            facts |= {
                "changes what only its twin did": this.changes & owed,
                "its twin changed more": owed,
                "its twin bound more that is used later": self._used_later(owed, index),
                "its twin is as long": len(twin) == len(body),
                "its twin is longer": len(twin) > len(body),
                "same form as in its twin": len(twin) > len(body) and _form(twin[len(body)]) == _form(this),
                "its twin returns": twin[-1].kind == "return" if twin else False,
                "it ends like its twin": twin and _form(twin[-1]) == _form(last),
            }
        return [fact for fact, holds in facts.items() if holds]

    def _bound_before(self, name: str, header: int, within: int | None = None) -> bool:
        """Is `name` bound earlier in the same function as `header`, or an attribute bound anywhere before?"""
        for binder in self._bound_at.get(name, ()):
            if binder >= header:
                break
            nearby = "." in name or self._function_end[binder] == self._function_end[header]
            if nearby and (within is None or header - binder <= within):
                return True
        return False

    def _used_later(self, names: frozenset[str] | set[str], start: int) -> bool:
        """Is any name read from `start` on, in this function, before being bound again?"""
        if start >= len(self.meanings):
            return False
        for name in names:
            use = next((u for u in self._used_at.get(name, ()) if u >= start), None)
            rebound = use is not None and any(start <= b < use for b in self._bound_at.get(name, ()))
            if use is not None and use < self._function_end[start] and not rebound:
                return True
        return False

    def _gap(self, index: int) -> str:
        statement = self.statements[index]
        blanks = min(statement.blanks, 2) if self._blanks_survive else "?"
        return f"blanks={blanks} comment={bool(statement.comments)}"

    def _gap_habit(self, header: int, index: int) -> str:
        inside = self.statements[header + 1 : index]
        blanks = any(s.blanks for s in inside) if self._blanks_survive else "?"
        return f"inside={blanks},{any(s.comments for s in inside)}"

    def _kind_at(self, index: int) -> str:
        return self.meanings[index].kind if index < len(self.meanings) else "end"


def _form(meaning: Meaning) -> tuple[str, str]:
    return meaning.kind, meaning.callee


def _owners_needed(meanings: list[Meaning]) -> list[int]:
    """How many open blocks the clauses need at the least, from each statement on."""
    needed = [0]
    for meaning in reversed(meanings):
        count = needed[-1]
        if meaning.kind in ("else", "finally"):
            count += 1
        elif meaning.kind in ("elif", "except"):
            count = max(count, 1)
        elif meaning.kind in ("if", "try", "break"):  # a loop has an `else` only for the sake of a `break`
            count = max(count - 1, 0)
        needed.append(count)
    return needed[:0:-1]
