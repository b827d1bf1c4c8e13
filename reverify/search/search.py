"""One search: the ways take turns until the time is up, and each stops at its first failure that holds."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from time import monotonic

from reverify.errors import NotVerifiedError
from reverify.judge.caller import Caller
from reverify.judge.evaluation import Evaluation
from reverify.judge.workloads import Posed
from reverify.messages import Discovery, Holding, Search, Tried
from reverify.outcome import Outcome
from reverify.search.attempts import Attempts, Broken, Result, Variation
from reverify.search.shrinking import Shrinker
from reverify.search.ways import Axes, ways_from
from schemas import Breakage, Effect, Verdict

_QUICK_BYTES, _MOST_BASE_BYTES = 2**24, 2**28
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
        evaluation.open(posed.first_trial(request.verify.seed + len(request.verify.cases)))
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
        self._base = self._axes_that_are_sizes()
        self._small: Axes = {}

    def run(self) -> None:
        self._find_small_sizes()
        draws_sizes = self._posed.reference.definition.draws_sizes
        ways = ways_from(
            self._base, self._small, self._elements_at, self._is_right_at, draws_sizes=draws_sizes
        )
        for variation in _in_turns(ways):
            if monotonic() > self._deadline or (Breakage.TASK, True) in self._found:
                return
            self._try(variation)

    def _axes_that_are_sizes(self) -> Axes:
        """The axes that the inputs' shapes follow. A stride or a number of layers makes another problem."""
        axes, shapes = self._posed.reference.definition.axes(), self._attempts.shapes_at({})
        return {
            name: size
            for name, size in axes.items()
            if shapes is None or self._attempts.shapes_at({name: 2 * size}) != shapes
        }

    def _elements_at(self, resized: Axes) -> int:
        return max(map(math.prod, self._attempts.shapes_at(resized) or ()), default=0)

    def _is_right_at(self, resized: Axes) -> bool:
        """A failure here is not reported, since several sizes differ and no rule could be given for it."""
        name = "search tiny sizes"
        if name in self._request.verify.unsafe_probes or monotonic() > self._deadline:
            return False
        with self._caller.probing(name):
            return self._attempts.attempt(Variation(Breakage.SIZES, resized)) is Result.RIGHT

    def _find_small_sizes(self) -> None:
        """A call on gigabytes takes a second, so the search goes on from smaller sizes, where the kernel takes any."""
        for name, size in sorted(self._base.items(), key=lambda item: -item[1]):
            while size % 2 == 0 and size >= 2 * _SMALL_SIZE:
                size //= 2
            size = size if size < self._base[name] else min(size, 2 if size <= _SMALL_SIZE else _SMALL_SIZE)
            is_slow = self._attempts.bytes_at(self._small) > _QUICK_BYTES
            if is_slow and size < self._base[name] and monotonic() < self._deadline:
                smaller = Variation(Breakage.SIZES, self._small | {name: size}, axis=name)
                self._small |= {name: size} if self._try(smaller, always=True) is Result.RIGHT else {}

    def _try(self, variation: Variation, *, always: bool = False) -> Broken | Result:
        # One that varies a size and the values would fail for either cause alone.
        kinds = {variation.kind, *([Breakage.SIZES] if variation.axis else [])}
        is_known = any((kind, variation.in_domain) in self._found for kind in kinds)
        name = " ".join(filter(None, ["search", variation.axis, variation.change, variation.arrangement]))
        if (is_known and not always) or name in self._request.verify.unsafe_probes:
            return Result.NO_TEST
        with self._caller.probing(name):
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
        is_refusal = broken.effect is Effect.RAISED and not broken.variation.in_domain
        if (is_refusal and self._has_refusal) or not (confirmed := self._confirmed(broken)):
            return False
        if (confirmed.variation.kind, confirmed.variation.in_domain) in self._found:
            return False
        seconds = max(self._request.seconds / (4 if is_refusal else 2), _LEAST_SHRINKING_S)
        shrinker = Shrinker(self._attempts, self._base, self._small, confirmed, monotonic() + seconds)
        shrinker.shrink()
        if shrinker.smallest is not confirmed:
            again = self._attempts.afresh(shrinker.smallest.variation)
            shrinker.smallest = again if isinstance(again, Broken) else confirmed
        self._report(shrinker.smallest, shrinker.description(), is_refusal=is_refusal)
        return True

    def _confirmed(self, broken: Broken) -> Broken | None:
        """Repeats the failure in a fresh process: alone, or else after a call at the sizes that its model had first."""
        alone = replace(broken.variation, repeats=broken.variation.repeats * _TRIES_TO_CONFIRM)
        in_order = replace(broken.variation, kind=Breakage.ORDER, earlier=broken.began_with)
        for variation in [alone, *([in_order] if broken.began_with != alone.resized else [])]:
            if isinstance(again := self._attempts.afresh(variation), Broken):
                repeats = variation.repeats if variation.kind is Breakage.REPEATS else 1
                return replace(again, variation=replace(again.variation, repeats=repeats))
        return None

    def _report(self, broken: Broken, description: str, *, is_refusal: bool) -> None:
        variation = broken.variation
        in_domain = variation.in_domain and variation.earlier is None
        proof = broken.proof.model_copy(update={"in_domain": in_domain, "description": description})
        if is_refusal:
            self._has_refusal = True
        elif in_domain and variation.kind is not Breakage.SIZES:
            self._found.add((Breakage.TASK, True))
            failure = replace(Outcome.of(broken.failure), detail=description, proofs=[proof])
            return self._caller.tell(Discovery(position=self._posed.position, failure=failure))
        else:
            self._found.add((variation.kind, in_domain))
        return self._caller.tell(Discovery(position=self._posed.position, proof=proof))


def _in_turns(ways: Collection[Iterator[Variation]]) -> Iterator[Variation]:
    while variations := [variation for way in ways if (variation := next(way, None))]:
        yield from variations
