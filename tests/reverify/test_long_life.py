"""What a verifier needs in order to run for days."""

import os
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from reverify import Job, Settings, Verifier
from reverify.build.builder import Builder
from reverify.build.cache import BuildCache
from reverify.build.requests import ARTIFACT, Built
from reverify.sandbox.launcher import Launcher
from tests.clusters import wait_for
from tests.rendering import KERNEL, REFERENCE
from tests.reverify.test_excuses import needs_cc
from tests.reverify.test_zoo import job_of

pytestmark = pytest.mark.xdist_group("long life")
NAMING_ITSELF = "__import__('ctypes').CDLL(None).prctl(15, b'example-kernel', 0, 0, 0)"


def checking(body):
    return Job(
        reference=REFERENCE, kernel=KERNEL.replace("return", f"{body}\n        return"), until="checked"
    )


@pytest.fixture(scope="module")
def verifier():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "reverify.verifier.Launcher", Launcher
        )  # a parent process of its own, which may be killed
        with Verifier(settings=Settings(timeout_s=600)) as made:
            yield made


def running_kernel(verifier):
    def find():
        family = psutil.Process(verifier._launcher._zygote.process.pid).children(recursive=True)
        with suppress(psutil.NoSuchProcess):
            return next((one for one in family if one.name() == "example-kernel"), None)

    return wait_for(find)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_cancelling_ends_a_kernel_that_hangs(verifier):
    hanging = verifier.submit(checking(f"{NAMING_ITSELF}\n        while True: pass"))
    kernel = running_kernel(verifier)
    assert hanging.cancel()
    wait_for(lambda: is_gone(kernel), 30)


def test_a_job_outlives_the_killing_of_its_keeper_and_of_the_parent_process(verifier):
    zygote = verifier._launcher._zygote.process
    result = verifier.submit(checking(f"{NAMING_ITSELF}; __import__('time').sleep(0.1)"))
    kernel = running_kernel(verifier)
    for process in (zygote, kernel.parent()):
        process.kill()
    assert result.result().reason == "checked_only"
    assert is_gone(kernel) and verifier._launcher._zygote.process is not zygote


def test_a_kernel_that_kills_itself_has_still_crashed(verifier):
    assert verifier.submit(checking("import os; os.kill(os.getpid(), 9)")).result().reason == "process_died"


def test_a_job_has_terms_of_its_own(verifier):
    job = checking("x = x * 1.001")
    strict, loose = verifier.verify_all([job, job.model_copy(update={"tolerance": 0.01})])
    assert (strict.reason, loose.reason) == ("wrong_values", "checked_only")
    assert loose.settings_id == Settings(timeout_s=600, tolerance=0.01).settings_id


def test_the_loaded_problem_comes_first_but_starves_no_other(verifier):
    idle = SimpleNamespace(_changed=verifier._changed, _closed=False, _unfinished=[1], _jobs_left=int)
    names = ["other"] + ["loaded"] * 20
    idle._ready = [SimpleNamespace(cases=name, settings=None, times_overtaken=0) for name in names]
    processes, evaluator = (
        SimpleNamespace(warm_up=int),
        SimpleNamespace(holds=lambda name, _: name == "loaded"),
    )
    assert [Verifier._next(idle, processes, evaluator).cases for _ in names].index("other") == 16


@needs_cc
def test_a_passing_build_failure_is_not_remembered(cpu_verifier, monkeypatch, tmp_path):
    monkeypatch.setattr(cpu_verifier._builder.cache, "folder", tmp_path)
    kernel = job_of("honest/cc_and_ctypes").kernel
    with monkeypatch.context() as patch:
        patch.setattr(
            Builder, "_compile", lambda *_: Built(failure="verifier_error", output="The disk is full.")
        )
        assert cpu_verifier.verify(REFERENCE, kernel, until="built").reason == "verifier_error"
    assert cpu_verifier.verify(REFERENCE, kernel, until="built").reason == "built_only"


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    def put(key):
        cache = BuildCache(tmp_path, 250_000, drafts_stale_after_s=60)
        with cache.draft() as draft:
            (draft / ARTIFACT).write_bytes(os.urandom(100_000))
            cache.put(key, Built(), draft)
        return cache

    for age_s, key in ((9000, "used again"), (8000, "unused")):
        cache = put(key)
        os.utime(tmp_path / key, (time.time() - age_s,) * 2)
    assert cache.get("used again")
    put("new")
    assert [bool(cache.get(key)) for key in ("used again", "unused", "new")] == [True, False, True]
