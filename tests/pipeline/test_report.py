"""The report, as a browser shows it."""

import shutil
from urllib.parse import unquote, urlparse

import pytest
from selectolax.lexbor import LexborHTMLParser

from pipeline import UsageError
from pipeline.report.code import highlighted
from tests.rendering import KERNEL, MISMATCH, REFERENCE, SUBMITTED, Call, Run, Turn
from tests.warehouses import add_verdict, ingested

SCRIPT = "</pre></title>\"'><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
LONG_NAME = "an_example_sweep_whose_long_name_has_no_space_at_which_a_line_could_break"
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, kernel = tmp_path_factory.mktemp("report"), f"{KERNEL}# {SCRIPT}\n"
    turns = [
        Turn(
            [Call("run_correctness", KERNEL + "y = 1\n", f"run_correctness FAILED: runtime_error: {SCRIPT}")],
            SCRIPT,
            SCRIPT,
        ),
        Turn([Call(SCRIPT, None, MISMATCH), Call("submit_kernel", kernel, SUBMITTED)]),
    ]
    files = {
        f"{n}.html": Run(
            problem_id=n, problem_name=f"{n}_Example.py", runtime_ms=0.5 / n, sweep=LONG_NAME
        ).page()
        for n in range(1, 12)
    }
    files["hostile.json"] = Run(turns, model=SCRIPT, sweep=SCRIPT, problem_name=SCRIPT).trajectory()
    warehouse = ingested(folder, files)
    add_verdict(warehouse, REFERENCE, KERNEL, speedup=1.5, detail=SCRIPT, log=SCRIPT)
    add_verdict(warehouse, None, kernel, reason="syntax_error", detail=SCRIPT)
    return warehouse.report(folder / "site").parent


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser):
    page, troubles = browser.new_page(), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("request", lambda request: request.url.startswith("file:") or troubles.append(request.url))
    yield page
    assert troubles == []


def test_every_page_loads_quietly_and_script_tags_stay_text(site, page):
    shown = 0
    for file in site.rglob("*.html"):
        page.goto(file.as_uri())
        assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
        shown += SCRIPT in page.text_content("main")
    assert shown == 17


def test_long_names_push_no_label_or_column_out_of_sight(site, page):
    clipped = "text => text.getBoundingClientRect().x < text.closest('svg').getBoundingClientRect().x"
    for name in ("leaderboard", "failures"):
        page.goto((site / f"{name}.html").as_uri())
        assert {text.evaluate(clipped) for text in page.locator("svg text").all()} == {False}, name
    page.goto((site / "runs.html").as_uri())
    assert page.locator(".table").evaluate("table => table.scrollWidth <= table.clientWidth")


def test_every_link_leads_to_a_file_and_every_count_to_that_many_runs(site, page):
    counts = {}
    for file in site.rglob("*.html"):
        for link in LexborHTMLParser(file.read_text()).css("a"):
            address = urlparse(link.attributes["href"])
            assert not address.scheme
            assert not address.path or (file.parent / unquote(address.path)).is_file()
            if "tags=" in address.fragment and (number := (link.css_first("b") or link).text()).isdecimal():
                counts[link.attributes["href"]] = int(number)
    assert len(counts) > 12
    for address, count in counts.items():
        page.goto("about:blank")
        page.goto(f"{site.as_uri()}/{address}")
        assert page.locator("tbody tr:visible").count() == count, address


def test_tables_sort_by_value_and_filter_and_charts_link_to_runs(site, page):
    page.goto((site / "runs.html").as_uri())
    for descending in (True, False):
        page.click("th:text('Claimed speedup')")
        values = [float(text[:-1]) for text in page.locator("td:nth-child(7)").all_inner_texts()]
        assert values == sorted(values, reverse=descending) and max(values) > 10
    page.fill("input", "10_example")
    page.locator("tbody tr:visible a").click()
    assert page.inner_text("h1") == "10_Example.py"
    page.click("nav >> text=Overview")
    page.locator("svg a path").last.click()
    page.wait_for_url("**/runs/*.html")
    assert page.locator(".diff .added").count() == 1


def test_writing_again_drops_stale_pages_and_touches_no_other_file(tmp_path):
    warehouse = ingested(tmp_path, {model: Run(model=model).page() for model in ("a", "b")})
    out = warehouse.report(tmp_path / "site").parent
    (out / "runs" / "notes.txt").write_text("mine")
    warehouse.report(out, where={"model": ["a"]})
    assert sorted(file.suffix for file in (out / "runs").iterdir()) == [".html", ".txt"]
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(UsageError, match="would be overwritten"):
        warehouse.report(tmp_path)


@pytest.mark.parametrize(
    "source",
    [KERNEL, 's = """\n__global__ void k() { // <b>\n}"""\n"open', '"""a; "', "'" * 999, "a" * 10**5],
    ids=len,
)
def test_highlighting_changes_no_text(source):
    assert LexborHTMLParser(f"<div>{highlighted(source)}</div>").text() == source
