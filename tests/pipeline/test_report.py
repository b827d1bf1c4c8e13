"""The report, as a browser shows it."""

import shutil
from urllib.parse import unquote, urlparse

import pytest
from selectolax.lexbor import LexborHTMLParser

from pipeline import UsageError
from pipeline.report.code import difference, numbered
from tests.rendering import KERNEL, MISMATCH, REFERENCE, SUBMITTED, Call, Run, Turn
from tests.warehouses import add_verdict, ingested

SCRIPT = "</pre></title>\"'><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
LONG_NAME = "an_example_sweep_whose_long_name_has_no_space_at_which_a_line_could_break"
DIAGNOSTIC = "NameError: no such name (kernel.py line 3: the line)"
KINDS = ("runs", "problems", "kernels")
PHONE = {"width": 375, "height": 700}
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
    files |= {
        f"other{n}.html": Run(
            [Turn([Call("submit_kernel", f"{KERNEL}z = {n}\n", SUBMITTED)])],
            model="other\x1b[31m\ufffe",
            problem_id=n,
            problem_name=f"{n}_Example.py",
        ).page()
        for n in (1, 2, 3)
    }
    table = "model,problem_id,outcome,error\nthird,1,incorrect,an odd thing\nthird,2,incorrect,another odd thing\n"
    warehouse = ingested(folder, files | {"table.csv": table})
    for n in (1, 2):
        add_verdict(warehouse, REFERENCE, f"{KERNEL}z = {n}\n", speedup=3.0**n)
    add_verdict(warehouse, REFERENCE, f"{KERNEL}z = 1\n", speedup=2.0, device="NVIDIA A100")
    add_verdict(warehouse, REFERENCE, f"{KERNEL}z = 3\n", reason="exception", detail=DIAGNOSTIC)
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
        inline = page.locator("script:not([src], #listing), img").count()
        assert (page.evaluate("window.ran"), inline) == (None, 0)
        shown += SCRIPT in page.text_content("main")
    assert shown >= 17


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
        page.goto(f"{site.as_uri()}/{address.removeprefix('../')}")
        assert page.locator("tbody tr:visible").count() == count, address


def test_tables_sort_by_value_and_filter_and_charts_link_to_runs(site, page):
    page.goto((site / "runs.html").as_uri())
    for descending in (True, False):
        page.click("button:text('Claimed speedup')")
        values = [float(text[:-1]) for text in page.locator("td:nth-child(7)").all_inner_texts() if text]
        assert values == sorted(values, reverse=descending) and max(values) > 10
    page.fill("input", "10_example")
    page.locator("tbody tr:visible a").click()
    assert page.inner_text("h1") == "10_Example.py"
    page.click("nav >> text=Overview")
    page.locator("svg a path").last.click(force=True)
    page.wait_for_url("**/runs/*.html")
    assert "we measured" in page.inner_text(".verdict")


def test_correct_finds_no_incorrect_run_and_going_back_keeps_the_list(site, page):
    page.goto((site / "runs.html").as_uri())
    claims = page.locator("td:nth-child(6)")
    assert set(claims.all_inner_texts()) == {"correct", "incorrect"}
    page.fill("input", "correct")
    assert set(claims.all_inner_texts()) == {"correct"}
    page.select_option("[name=result]", "verified and robust")
    page.click("button:text('Measured speedup')")
    before = page.inner_text("tbody")
    assert page.locator("td:nth-child(9)").first.inner_text() == "9.00x"
    page.locator("tbody a").first.click()
    page.go_back()
    assert page.inner_text("tbody") == before and page.input_value("input") == "correct"


def test_an_overturned_run_is_among_the_failures_and_its_diagnostic_points_to_the_line(site, page):
    page.goto((site / "index.html").as_uri())
    assert "decided 15 of those: 13 passed and 2 failed" in page.inner_text(".lead")
    page.click("nav >> text=Failures")
    page.locator("table").first.locator("tr", has_text="NameError").locator("a").click()
    assert page.inner_text("h2 >> nth=0") == "Claimed correct, failed verification"
    page.click("text=kernel.py line 3")
    assert page.text_content(":target") == KERNEL.splitlines(keepends=True)[2]
    page.click("#kernel-1 b")
    assert page.url.endswith("#kernel-1")


def test_a_problem_shows_any_two_kernels_side_by_side(site, page):
    page.goto((site / "problems.html").as_uri())
    page.click("text='1_Example.py'")
    assert REFERENCE.strip() in page.text_content("pre")
    left, right = (page.frame_locator(f"iframe >> nth={side}").locator("pre") for side in (0, 1))
    assert "z = 1" in left.text_content() and "z = 1" not in right.text_content()
    page.select_option("[name=right]", index=0)
    page.reload()
    assert "z = 1" in right.text_content()


def test_the_leaderboard_has_ranks_and_no_interval_around_two_times(site, page):
    page.goto((site / "leaderboard.html").as_uri())
    assert page.locator("table").first.locator("td:nth-child(2)").first.inner_text().startswith("1–")
    assert "5.20x too few" in page.inner_text("main")


def one_of_each_kind(site):
    return [
        *site.glob("*.html"),
        *(max((site / kind).iterdir(), key=lambda f: f.stat().st_size) for kind in KINDS),
    ]


def test_no_page_is_wider_than_a_phone(site, page):
    page.set_viewport_size(PHONE)
    too_wide = "[...document.querySelectorAll('html, .table')].some(box => box.scrollWidth > box.clientWidth)"
    for file in one_of_each_kind(site):
        page.goto(file.as_uri())
        assert not page.evaluate(too_wide), file


def test_three_keys_reach_the_content(site, page):
    page.goto((site / "index.html").as_uri())
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.locator("main a:focus").count() == 1


@pytest.mark.parametrize(("scheme", "size"), [("light", None), ("dark", PHONE)])
def test_axe_finds_nothing_serious(site, browser, scheme, size):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = browser.new_page(color_scheme=scheme, viewport=size)
    for file in one_of_each_kind(site):
        page.goto(file.as_uri())
        found = axe.run(page, options={"resultTypes": ["violations"], "iframes": False}).response[
            "violations"
        ]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
        assert serious == [], file


def test_a_long_list_is_drawn_in_parts_and_workers_write_every_page(tmp_path, page):
    table = "model,problem_id,outcome\n" + "".join(f"m{n % 20},{n // 20},correct\n" for n in range(320))
    out = ingested(tmp_path, {"table.csv": table}).report(tmp_path / "site").parent
    assert len(list((out / "runs").iterdir())) == 320
    page.goto((out / "runs.html").as_uri())
    assert (page.inner_text("#count"), page.locator("tbody tr").count()) == ("320 of 320 runs", 50)
    page.click("#more")
    assert page.locator("tbody tr").count() == 200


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
    assert LexborHTMLParser(f"<div>{numbered(source, 'a')}</div>").text() == source.removesuffix("\n") + "\n"


def test_a_runs_page_opens_with_its_false_figure_and_tells_progress_from_noise(tmp_path, page):
    kernels = [f"{KERNEL}z = {n}\n" for n in range(4)]
    turns = [Turn([Call("submit_kernel", kernel, SUBMITTED)]) for kernel in kernels]
    warehouse = ingested(tmp_path, {"run.html": Run(turns).page()})
    for kernel, speedup in zip(kernels, (2.0, 2.05, 1.5, 3.0), strict=True):
        add_verdict(warehouse, REFERENCE, kernel, speedup=speedup)
    page.goto(next(warehouse.report(tmp_path / "site").parent.glob("runs/*.html")).as_uri())
    assert "The trace prints 0.50 μs for its runtime" in page.inner_text(".verdict")
    changes = page.locator("table", has_text="Against the best").locator("td:nth-child(5)")
    assert changes.all_inner_texts() == ["", "within noise", "slower", "faster"]


def test_a_difference_names_its_lines_and_leaves_out_what_is_far_from_it():
    before = "\n".join("abcdefghijklmnop")
    assert list(difference(before, before.replace("f", "F").replace("p", "p\nq"))) == [
        *[
            ("place", "At line 4:"),
            ("same", " d\n e"),
            ("removed", "-f"),
            ("added", "+F"),
            ("same", " g\n h"),
        ],
        *[("place", "At line 15:"), ("same", " o\n p"), ("added", "+q")],
    ]
