import pytest

from reverify.interval import speedup


@pytest.mark.parametrize(
    ("kernel_us", "reference_us", "could_be_equal"),
    [(7, 8.3, True), (57, 55.5, True), (7, 14, False), (57, 61, False), (3000, 3030, False)],
)
def test_a_gap_that_two_processes_can_show_is_no_speedup(kernel_us, reference_us, could_be_equal):
    ratio = speedup([kernel_us] * 8, [reference_us] * 8)
    assert ratio.value == pytest.approx(reference_us / kernel_us)
    assert (ratio.low <= 1 <= ratio.high) == could_be_equal
