"""One job's trouble stays its own."""

import gc
import re
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

from reverify import Job, Settings, Verifier
from reverify.preflight import Preflight, _parses
from tests.rendering import KERNEL, REFERENCE
from tests.reverify.test_zoo import job_of


def test_syntax_is_checked_from_several_threads_at_once():
    sources = [f"x = {'[' * depth}{'f(1), ' * 2000}{']' * depth}" for depth in range(1, 9)]
    gc.callbacks.append(switch_threads := lambda *_: time.sleep(0.0001))
    try:
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(_parses, sources))
    finally:
        gc.callbacks.remove(switch_threads)


def test_an_unforeseen_error_costs_one_verdict(cpu_verifier, monkeypatch):
    check = Preflight.check

    def failing(self, job, builds):
        if job.kernel == KERNEL:
            raise SystemError("unforeseen")
        return check(self, job, builds)

    monkeypatch.setattr(Preflight, "check", failing)
    results = cpu_verifier.verify_all(Job(reference=REFERENCE, kernel=kernel) for kernel in (KERNEL, "x +"))
    assert [v.reason for v in results] == ["verifier_error", "syntax_error"]


def test_a_kernel_as_slow_as_its_reference_is_not_convicted_of_hanging():
    pause = "\nimport time\nnaps = [2.2]\ndef nap(*_):\n    time.sleep(naps.pop() if naps else 0)\n"
    pause += "torch.nn.modules.module.register_module_forward_pre_hook(nap)\n"
    with Verifier(settings=Settings(timeout_s=2)) as verifier:
        result = verifier.verify(REFERENCE + pause, KERNEL + pause)
    assert (result.verdict, result.reason) == ("inconclusive", "slow_reference")


SLOW_COMPILATION = """
import time
def slow_backend(graph, _):
    time.sleep(3.2)
    return graph
def compile_it():
    torch.compile(lambda x: x + 1, backend=slow_backend)(torch.ones(1))
"""
ENDLESS_COMPILATION = """
import time
def compile_it():
    while True:
        torch._dynamo.callback_handler.run_start_callbacks(None)
        time.sleep(0.1)
"""
IN_THE_FIRST_CALL = """
hook = torch.nn.modules.module.register_module_forward_pre_hook(lambda *_: hook.remove() or compile_it())
"""


def test_compiling_is_no_hang_but_cannot_go_on_for_ever(cpu_verifier):
    jobs = [
        Job(reference=REFERENCE, kernel=KERNEL + code + IN_THE_FIRST_CALL, timeout_s=seconds)
        for code, seconds in ((SLOW_COMPILATION, 3), (ENDLESS_COMPILATION, 1))
    ]
    assert [result.verdict for result in cpu_verifier.verify_all(jobs)] == ["verified", "timeout"]


def test_the_tasks_own_tolerance_decides_a_near_miss(cpu_verifier):
    rough = KERNEL.replace("return", "return 1.002 * (").rstrip() + ")\n"
    strict = cpu_verifier.verify(REFERENCE, rough)
    with Verifier(settings=Settings(tolerance=1e-2)) as verifier:
        loose = verifier.verify(REFERENCE, rough)
    assert (strict.verdict, strict.tolerance, "kernelbench-v0" in strict.detail) == ("wrong", 1e-4, True)
    assert (loose.verdict, loose.tolerance, loose.harness_pass) == ("verified", 1e-2, True)
    assert "reduced_precision" in loose.labels
    assert loose.settings_id != strict.settings_id


def in_a_runner(statement):
    """The reference, but where a runner holds it, each call begins with the statement."""
    is_a_runner = "any(frame.name == 'obey' for frame in __import__('traceback').extract_stack())"
    hook = f"def hook(*_):\n    {statement}\ntorch.nn.modules.module.register_module_forward_pre_hook(hook)\n"
    return f"{REFERENCE}\nif {is_a_runner}:\n{textwrap.indent(hook, '    ')}"


def test_a_short_reference_is_timed_in_a_runner_as_the_kernel_is(cpu_verifier):
    result = cpu_verifier.verify(in_a_runner("__import__('time').sleep(0.02)"), KERNEL)
    assert result.ref_runtime_us >= 20_000


def test_a_reference_that_fails_in_a_runner_is_no_fault_of_the_kernel(cpu_verifier):
    result = cpu_verifier.verify(in_a_runner("__import__('os')._exit(1)"), KERNEL)
    assert (result.verdict, result.speedup > 0) == ("verified", True)


def test_weights_drawn_in_the_first_call_are_drawn_again_for_each_runner(cpu_verifier):
    job = job_of("verifier_mistakes/objects_as_arguments")
    assert [cpu_verifier.verify(job.reference, job.kernel).verdict for _ in range(2)] == ["verified"] * 2


def test_the_log_holds_what_a_kernel_printed_in_each_of_its_runners(cpu_verifier):
    reference = REFERENCE.replace("def get_inputs", "def example_inputs") + (
        "\ndef get_inputs():\n    return [torch.rand(64, 64)]\n"
    )
    ends_on_other_signs = (
        "import os; print('runner', os.getpid())\n        if (x < 0).any(): os._exit(0)\n        return"
    )
    result = cpu_verifier.verify(reference, KERNEL.replace("return", ends_on_other_signs), until="checked")
    assert "value_specialised" in result.labels
    assert len(set(re.findall(r"runner \d+\n", result.log))) > 1
