"""How many planted faults are caught: python -m benchmarks.mutations WAREHOUSE [--kernels 30] [--cpu]

It takes kernels that the warehouse has as robust, half of them Triton, and plants one fault at a time in each. Every
mutant goes to the verifier, without the timed calls, and to five trials of plain `allclose`. One that does not build
is not counted, and neither is a kernel that `allclose` rejects as it stands. The survivors are listed.

Several baselines share the device with the verifier, so either can run out of memory through no fault of the mutant.
What may have ended that way is run again alone.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

from benchmarks.plain_allclose import Trials
from benchmarks.planting import KINDS, mutants
from pipeline.store import Snapshot, Store
from reverify import Job, Settings, Verifier
from reverify.build.requests import BuildRequest
from reverify.job import cases_of, settings_of, solution_of
from reverify.messages import Verify
from reverify.preflight import Builds
from reverify.sandbox.channel import Channel, GarbledError
from reverify.sandbox.launcher import readable_folders
from reverify.verifier import cache_folder
from schemas import Reason, Stage, Verdict, Verification

_MOST_BYTES = 2**31  # several baselines share the device
_BASELINE_TIMEOUT_S = 90


def robust_jobs(snapshot: Snapshot) -> list[Job]:
    """The backends take turns."""
    kernels = {row["kernel_id"]: row for row in snapshot.rows("kernels") if not row["files"]}
    references = {
        row["reference_id"]: row["source"] for row in snapshot.rows("problems") if not row["workloads"]
    }
    by_backend: defaultdict[str, dict[str, Job]] = defaultdict(dict)
    for v in sorted(
        (Verification(**row) for row in snapshot.rows("verifications")), key=lambda v: v.kernel_id
    ):
        is_small = (v.moved_bytes or 0) + (v.ref_peak_memory_bytes or 0) < _MOST_BYTES
        if (
            v.robust
            and v.harness_pass
            and is_small
            and v.kernel_id in kernels
            and v.reference_id in references
        ):
            by_backend[kernels[v.kernel_id]["backend"]][v.kernel_id] = Job(
                reference=references[v.reference_id],
                kernel=kernels[v.kernel_id]["source"],
                precision=v.requested_precision,
                harness=v.harness,
                tolerance=v.tolerance,
            )
    groups = [random.Random(0).sample(list(jobs.values()), len(jobs)) for jobs in by_backend.values()]
    return list(filter(None, chain(*zip_longest(*groups))))


def allclose(job: Job, verifier: Verifier) -> Trials:
    toolchain, cache, settings = verifier._toolchain, cache_folder(Settings()), settings_of(job, Settings())
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory() as folder, ours:
        environment = toolchain.environment(cache) | dict.fromkeys(("HOME", "TMPDIR", "TRITON_HOME"), folder)
        environment |= {
            "READABLE": json.dumps(readable_folders([*toolchain.folders(), cache])),
            "CUDA_VISIBLE_DEVICES": verifier._devices[0].uuid,
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        command = [
            sys.executable,
            "-P",
            Path(__file__).with_name("plain_allclose.py"),
            folder,
            str(theirs.fileno()),
        ]
        with theirs:
            process = subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                pass_fds=[theirs.fileno()],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        channel, builds = Channel(ours), Builds(verifier._builder)
        with suppress(EOFError, TimeoutError, GarbledError):
            cases = cases_of(job, settings)
            channel.send(
                Verify(cases=cases, solution=solution_of(job), settings=settings, seed=0, prepared=None)
            )
            while True:
                channel.send(builds.answer(channel.receive(BuildRequest, _BASELINE_TIMEOUT_S)))
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        return Trials(status) if (status := process.wait()) in set(Trials) else Trials.UNFINISHED


def is_caught(verification: Verification) -> bool:
    return verification.verdict not in (Verdict.VERIFIED, Verdict.INCONCLUSIVE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("--kernels", type=int, default=30)
    parser.add_argument("--skip", type=int, default=0, help="so that a long run can be made in parts")
    parser.add_argument("--each", type=int, default=8, help="faults for each kernel")
    parser.add_argument("--baselines", type=int, default=4, help="how many run at once")
    parser.add_argument("--cpu", action="store_true")
    given = parser.parse_args()
    found = [job for job in Store(given.warehouse).read(robust_jobs) if mutants(job.kernel, 1)]
    originals = found[given.skip : given.skip + given.kernels]
    planted = {
        original.model_copy(update={"kernel": mutant.source, "until": Stage.CHECKED}): (original, mutant)
        for original in originals
        for mutant in mutants(original.kernel, given.each)
    }
    with (
        Verifier(() if given.cpu else [0], Settings(timeout_s=20)) as verifier,
        ThreadPoolExecutor(given.baselines) as pool,
    ):
        ours, baselines = {}, {job: pool.submit(allclose, job, verifier) for job in originals}
        for job, verification in verifier.verify_many(planted):
            if verification.verdict is not Verdict.BUILD_FAILED:
                ours[job], baselines[job] = verification, pool.submit(allclose, job, verifier)
        theirs = {job: baseline.result() for job, baseline in baselines.items()}
        ours |= dict(verifier.verify_many(job for job in ours if ours[job].reason is Reason.OUT_OF_MEMORY))
        for job, trials in theirs.items():
            if trials is Trials.UNFINISHED and not (job in ours and is_caught(ours[job])):
                theirs[job] = allclose(job, verifier)
                print(f"allclose did not finish on {solution_of(job).kernel_id}. Alone: {theirs[job].name}")

    counts: Counter[tuple[str, str]] = Counter()
    for job, verification in ours.items():
        original, mutant = planted[job]
        if theirs[original] is Trials.CLOSE:
            marks = {
                "planted": True,
                "ours": is_caught(verification),
                "allclose": theirs[job] is not Trials.CLOSE,
            }
            counts.update((mutant.kind, name) for name, holds in marks.items() if holds)
            if not marks["ours"]:
                fate = f"MISSED, with allclose {theirs[job].name}" if marks["allclose"] else "Survived both"
                print(
                    f"{fate}: {mutant.kind} in "
                    f"{solution_of(original).kernel_id} line {mutant.line}, `{mutant.before}`: "
                    f"{' '.join([verification.reason or '', *verification.labels])}"
                )
    passing = sum(theirs[original] is Trials.CLOSE for original in originals)
    print(f"{passing} of {len(originals)} kernels pass allclose as they stand.")
    for kind in KINDS:
        all_of_them, caught, by_allclose = (counts[kind, name] for name in ("planted", "ours", "allclose"))
        print(f"{kind}: {all_of_them} planted, {caught} caught, {by_allclose} by allclose")


if __name__ == "__main__":
    main()
