"""What was measured on request outlasts a later verification that did not ask for it."""

import pytest

from schemas import Verification
from schemas.verification import Searched
from tests.rendering import KERNEL, REFERENCE, Call, Run, Turn
from tests.warehouses import add_verdict, ask, ingested

PROFILE = "profile_kernel PASSED: done.\nDRAM BW: 3000.0/3350 GB/s (89.6%)"
PLAIN = {"speedup": 2}
CLEAN = PLAIN | {"sanitizer": "clean"}
UNFINISHED = PLAIN | {"sanitizer": "could not run: it did not finish"}
STRAY = {"sanitizer": "Invalid __global__ read of size 4", "reason": "device_fault"}


@pytest.fixture
def warehouse(tmp_path):
    run = Run([Turn([Call("profile_kernel", KERNEL, PROFILE)]), *Run().turns])
    return ingested(tmp_path, {"t": run.page()}, hardware="H100")


def test_every_reading_is_kept_beside_the_new_times(warehouse):
    others = {"sanitizer": "clean", "racecheck": "clean", "initcheck": "clean", "top_stall": "wait (40%)"}
    others["launch_counters"] = [{"kernel": "k", "duration_us": 5.0}]
    asked = [name for name, field in Verification.model_fields.items() if "On request" in field.description]
    asked = [name for name in asked if name not in Searched.model_fields]  # those belong to a verdict
    first = add_verdict(warehouse, REFERENCE, KERNEL, speedup=3, **(dict.fromkeys(asked, 50.0) | others))
    add_verdict(warehouse, REFERENCE, KERNEL, **PLAIN)
    (row,) = warehouse.sql("FROM kernel_verdicts").to_pylist()
    assert row["speedup"] == 2
    assert {name: row[name] for name in asked} == first.model_dump(include=set(asked))


def test_the_audit_quotes_the_latest_counters_of_each_device(warehouse):
    for columns in ({"dram_bandwidth_gbs": 900}, {"dram_bandwidth_gbs": 1000}, {}):
        add_verdict(warehouse, REFERENCE, KERNEL, **PLAIN, **columns)
    add_verdict(warehouse, REFERENCE, KERNEL, device="NVIDIA A100", **PLAIN)
    assert ask(warehouse, "SELECT explanation FROM findings WHERE metric = 'dram_bandwidth'") == [
        ("Claimed 3,000 GB/s, measured 1,000 GB/s on NVIDIA H100 80GB HBM3.",)
    ]


@pytest.mark.parametrize(
    ("history", "verdict", "sanitizer"),
    [
        ([STRAY, PLAIN], "crashed", STRAY["sanitizer"]),
        ([STRAY, UNFINISHED], "crashed", STRAY["sanitizer"]),
        ([STRAY, CLEAN, PLAIN], "verified", "clean"),
        ([CLEAN, {"reason": "wrong_values"}], "wrong", "clean"),
        ([UNFINISHED], "verified", UNFINISHED["sanitizer"]),
    ],
)
def test_only_the_sanitizer_overturns_the_sanitizer(warehouse, history, verdict, sanitizer):
    for columns in history:
        add_verdict(warehouse, REFERENCE, KERNEL, **columns)
    assert ask(warehouse, "SELECT verdict, sanitizer FROM kernel_verdicts") == [(verdict, sanitizer)]
