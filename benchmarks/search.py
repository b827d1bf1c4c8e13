"""What the search finds: python -m benchmarks.search WAREHOUSE [--faults 20] [--references 20] [--cpu]

The warehouse has been through `pipeline reverify --search`, which gives the share of real kernels that is fragile. Then
faults are planted in its robust kernels. One counts if the mutant still passes without a search, and is found if the
search breaks it in the way that such a fault shows. Last, references are searched as their own kernels.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path

from benchmarks.mutations import robust_jobs
from benchmarks.planting import LATENT_KINDS, Mutant, mutants
from pipeline.store import Snapshot, Store
from reverify import Job, Settings, Verifier
from reverify.job import solution_of
from schemas import Breakage, Counterexample, Effect, Label, Reason, Stage, Verification

_SHOWS_AS = {
    "last block left out": {Breakage.SIZES},
    "last tile left out": {Breakage.SIZES},
    "strides ignored": {Breakage.LAYOUT},
}


def shows_as(kind: str) -> set[Breakage]:
    """A fault in the arithmetic can show at a size of one, too."""
    return _SHOWS_AS.get(kind, {Breakage.VALUES, Breakage.SIZES})


def breakages(counterexamples: Iterable[Counterexample]) -> set[Breakage]:
    """A refusal with a clear error is none."""
    return {found.kind for found in counterexamples if found.effect is not Effect.RAISED}


def searched_kernels(snapshot: Snapshot) -> dict[str, set[Breakage]]:
    found = defaultdict(list)
    for row in snapshot.rows("counterexamples"):
        found[row["verification_id"]].append(Counterexample(**row))
    rows = snapshot.rows("verifications", ["verification_id", "kernel_id", "search_s"])
    return {row["kernel_id"]: breakages(found[row["verification_id"]]) for row in rows if row["search_s"]}


def _takes_any_strides(kernel: str) -> bool:
    """Without `contiguous` it would still be right: it reads the strides, or maps over a layer's dense output."""
    return ".stride(" in kernel or ("empty_like" in kernel and bool(re.search(r"nn\.(Conv|Linear)", kernel)))


def planted_in(originals: list[Job], searched: dict[str, set[Breakage]]) -> dict[Job, tuple[Job, Mutant]]:
    """The kinds take turns, and a kernel has at most one fault of each.

    None is planted where the kernel's own fault of that kind would hide it.
    """
    by_kind = [
        [
            (job, mutant)
            for job in originals
            if not shows_as(kind) & searched[solution_of(job).kernel_id]
            if kind != "strides ignored" or not _takes_any_strides(job.kernel)
            for mutant in mutants(job.kernel, 1, [kind])
        ]
        for kind in LATENT_KINDS
    ]
    return {
        job.model_copy(update={"kernel": mutant.source, "until": Stage.CHECKED}): (job, mutant)
        for job, mutant in filter(None, chain(*zip_longest(*by_kind)))
    }


def is_untouched(result: Verification) -> bool:
    return result.reason is Reason.CHECKED_ONLY and not result.counterexamples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("--faults", type=int, default=20)
    parser.add_argument("--references", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--cpu", action="store_true")
    given = parser.parse_args()
    gpus, store = () if given.cpu else [0], Store(given.warehouse)
    searched = store.read(searched_kernels)
    kinds = dict(Counter(map(str, chain(*searched.values()))).most_common())
    print(
        f"Of {len(searched)} kernels, the search broke {sum(map(bool, searched.values()))}: {kinds}",
        flush=True,
    )

    originals = [job for job in store.read(robust_jobs) if solution_of(job).kernel_id in searched]
    planted = planted_in(originals, searched)
    with Verifier(gpus, Settings(timeout_s=20)) as plain:
        results = {job: plain.submit(job) for job in (planted if given.faults else ())}
        latent = list(islice((job for job in results if is_untouched(results[job].result())), given.faults))
    references = islice({job.reference: job for job in originals}.values(), given.references)
    own = [job.model_copy(update={"kernel": job.reference, "until": Stage.CHECKED}) for job in references]

    found = false_alarms = 0
    with Verifier(gpus, Settings(timeout_s=20, search_s=given.seconds)) as verifier:
        for job, result in verifier.verify_many([*latent, *own]):
            said = "; ".join(one.description[:200] for one in result.counterexamples) or "nothing"
            if job in planted:
                original, mutant = planted[job]
                kernel_id = solution_of(original).kernel_id
                found += (is_found := bool(breakages(result.counterexamples) & shows_as(mutant.kind)))
                place = f"{mutant.kind} in {kernel_id} line {mutant.line}, `{mutant.before}`"
                tried = f"{result.searched_inputs} inputs"
                print(f"  {'Found' if is_found else 'MISSED'}: {place}: {tried}, {said}", flush=True)
            else:
                false_alarms += not is_untouched(result) or Label.FRAGILE in result.labels
                print(
                    f"  Reference {result.reference_id}: {result.searched_inputs} inputs, {said}", flush=True
                )
    print(
        f"Found {found} of {len(latent)} planted faults, and something in {false_alarms} of {len(own)} references."
    )


if __name__ == "__main__":
    main()
