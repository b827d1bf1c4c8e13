"""One search: the ways share the time, and each kind of failure is reported once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.evaluation import Evaluation
from reverify.judge.workloads import Posed
from reverify.messages import Discovery, Holding, Search, Tried
from reverify.outcome import Outcome
from reverify.search.attempts import Attempts, Broken, Result, Variation
from reverify.search.shrinking import Shrinker, isolated
from reverify.search.sizing import Axes
from reverify.search.ways import ways_from
from schemas import Breakage, Verdict

_MOST_BASE_BYTES = 2**28
_SMALL_SIZE = 64
_TRIES_TO_CONFIRM = 8
_LEAST_SHRINKING_S = 2


def search(caller: Caller, request: Search, workloads: Sequence[Posed]) -> None:
    """Searches until the time is up, starting from the largest workload that is still quick."""
    by_size = sorted(workloads, key=lambda posed: posed.problem.total_bytes)
    posed = next(
        (one for one in reversed(by_size) if one.problem.total_bytes <= _MOST_BASE_BYTES), by_size[0]
    )
    caller.begin("searching")
    caller.tell(Holding(position=posed.position))
    evaluation = Evaluation(caller, posed, request.verify)
    attempts = Attempts(evaluation, request.seconds)
    try:
        attempts.open(posed.first_trial(request.verify.seed + len(request.verify.cases)))
        _Search(caller, request, posed, attempts).run()
    except NotVerifiedError as failure:
        if failure.reason.verdict is not Verdict.INCONCLUSIVE:
            proofs = list(filter(None, [evaluation.proof(Breakage.TASK, failure, failure.detail)]))
            caller.tell(
                Discovery(position=posed.position, failure=replace(Outcome.of(failure), proofs=proofs))
            )
    finally:
        attempts.close()
        caller.tell(Tried(position=posed.position, inputs=attempts.count))


class _Search:
    def __init__(self, caller: Caller, request: Search, posed: Posed, attempts: Attempts) -> None:
        self._caller = caller
        self._request = request
        self._posed = posed
        self._attempts = attempts
        self._deadline = monotonic() + request.seconds
        self._found: set[tuple[Breakage, bool]] = set(request.found)
        self._has_refusal = False
        self._sizing = attempts.sizing
        self._small: Axes = {}
        self._right_sizes: defaultdict[str, set[int]] = defaultdict(set)

    def run(self) -> None:
        """The way that has used the least of its share goes next, so a slow one cannot crowd out the others."""
        self._find_small_sizes()
        draws_sizes = self._posed.reference.definition.draws_sizes
        ways = ways_from(
            self._sizing, self._small, self._right_sizes, self._is_right_at, draws_sizes=draws_sizes
        )
        while (left_s := self._left_s()) > 0 and (Breakage.TASK, True) not in self._found:
            way = min(ways, key=lambda way: way.spent_s / way.share)
            if (variation := next(way.variations, None)) is None:
                ways.remove(way)
            elif self._try(variation) is Result.RIGHT and variation.axis:
                self._right_sizes[variation.axis].add(variation.resized[variation.axis])
            way.spent_s += left_s - self._left_s()

    def _left_s(self) -> float:
        return self._deadline - monotonic()

    def _is_right_at(self, resized: Axes) -> bool:
        """A failure here is not reported, since several sizes differ and no rule could be given for it."""
        name = "search tiny sizes"
        if name in self._request.verify.unsafe_probes or self._left_s() < 0:
            return False
        with self._caller.probing(name):
            return self._attempts.attempt(Variation(Breakage.SIZES, resized)) is Result.RIGHT

    def _find_small_sizes(self) -> None:
        """A call on gigabytes takes a second, so the search goes on from smaller sizes, where the kernel takes any."""
        for name, base in sorted(self._sizing.axes.items(), key=lambda item: -item[1]):
            size = base
            while size % 2 == 0 and size >= 2 * _SMALL_SIZE:
                size //= 2
            size = size if size < base else min(size, 2 if size <= _SMALL_SIZE else _SMALL_SIZE)
            if size < base and not self._sizing.is_quick_at(self._small) and self._left_s() > 0:
                smaller = Variation(Breakage.SIZES, self._small | {name: size}, axis=name)
                self._small |= {name: size} if self._try(smaller, always=True) is Result.RIGHT else {}

    def _try(self, variation: Variation, *, always: bool = False) -> Broken | Result:
        is_known = not self._is_new(variation)
        if (is_known and not always) or variation.name in self._request.verify.unsafe_probes:
            return Result.NO_TEST
        with self._caller.probing(variation.name):
            result = self._attempts.attempt(variation)
            if isinstance(result, Broken) and not is_known:
                began = monotonic()
                # A report happens once for each kind, and is not taken from the search's time.
                if self._follow_up(result):
                    self._deadline += monotonic() - began
        return result

    def _follow_up(self, broken: Broken) -> bool:
        """Confirms, shrinks and reports a failure, and returns whether it was reported.

        A refusal with a clear error is reported only once, and the search goes on for a silent failure.
        """
        if broken.is_refusal and self._has_refusal:
            return False
        broken = isolated(self._attempts, broken, self._sizing.axes | self._small, self._is_new)
        confirmed = self._confirmed(broken)
        if confirmed and (unchanged := self._unchanged(confirmed)):
            confirmed = self._confirmed(unchanged)
        if not (confirmed and self._is_new(confirmed.variation)):
            return False
        seconds = max(self._request.seconds / (4 if confirmed.is_refusal else 2), _LEAST_SHRINKING_S)
        shrinker = Shrinker(self._attempts, self._small, confirmed, monotonic() + seconds)
        shrinker.shrink()
        if shrinker.smallest is not confirmed:
            again = self._attempts.afresh(shrinker.smallest.variation)
            shrinker.smallest = again if isinstance(again, Broken) else confirmed
        self._report(shrinker.smallest, shrinker.description())
        return True

    def _is_new(self, variation: Variation) -> bool:
        return (variation.kind, variation.in_domain) not in self._found

    def _confirmed(self, broken: Broken) -> Broken | None:
        """Repeats a new failure in a fresh process: alone, or else after a call at its model's first sizes."""
        if not self._is_new(broken.variation):
            return None
        alone = replace(broken.variation, repeats=broken.variation.repeats * _TRIES_TO_CONFIRM)
        in_order = replace(broken.variation, kind=Breakage.ORDER, earlier=broken.began_with)
        for variation in [alone, *([in_order] if broken.began_with != alone.resized else [])]:
            if isinstance(again := self._attempts.afresh(variation), Broken):
                repeats = variation.repeats if variation.kind is Breakage.REPEATS else 1
                return replace(again, variation=replace(again.variation, repeats=repeats))
        return None

    def _unchanged(self, broken: Broken) -> Broken | None:
        """The same failure on the draw as it came, which shows that its values or layout were not the cause."""
        if broken.variation.kind not in (Breakage.VALUES, Breakage.LAYOUT):
            return None
        plain = broken.variation.unchanged()
        again = broken.alike(self._attempts.attempt(replace(plain, repeats=_TRIES_TO_CONFIRM)))
        return again and replace(again, variation=plain)

    def _report(self, broken: Broken, description: str) -> None:
        variation = broken.variation
        in_domain = variation.in_domain and variation.earlier is None
        proof = broken.proof.model_copy(update={"in_domain": in_domain, "description": description})
        if broken.is_refusal:
            self._has_refusal = True
        elif in_domain and variation.kind is not Breakage.SIZES:
            self._found.add((Breakage.TASK, True))
            failure = replace(Outcome.of(broken.failure), detail=description, proofs=[proof])
            return self._caller.tell(Discovery(position=self._posed.position, failure=failure))
        else:
            self._found.add((variation.kind, in_domain))
        return self._caller.tell(Discovery(position=self._posed.position, proof=proof))
