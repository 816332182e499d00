"""The HTML page, in headless Chromium."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from playwright.sync_api import expect, sync_playwright
from pyiceberg.catalog.sql import SqlCatalog
from support.remedies import in_shell
from support.service import auto, wait_for
from support.sized import KB, MB, SizedTable

MARKUP = "\"'><img src=x onerror=alert(1)><script>alert(2)"
LONG = "w" * 200


@pytest.fixture(scope="module")
def report(desilt, tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    stream = SizedTable(lake / MARKUP, [MARKUP])
    for n in range(40):
        stream.add(2, 50 * KB, f"</script>{MARKUP}{n % 3}")
        stream.commit("STREAMING UPDATE", 10, queryId=MARKUP)
    backfill = SizedTable(lake / LONG, ["day"])
    for day in range(5):
        backfill.add(8, MB, f"{LONG}{day}")
    backfill.commit()
    for n in range(998):
        SizedTable(lake / f"fine/table-{n}").add(1, (100 + n) * MB).commit()
    (SizedTable(lake / "broken").path / "_delta_log" / f"{0:020d}.json").write_text(MARKUP)
    path = tmp_path_factory.mktemp("page") / "lake.html"
    desilt.run("health", lake, "ftp://user:hunter2@localhost/t", "--html", path, code=5)
    assert "hunter2" not in path.read_text()
    return path


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, report):
    """Opens the page, and fails the test on any request, dialog or error."""
    surprises, pages = [], []

    def opened(url=None, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(120_000)
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda surprise: surprises.append(surprise))
        if not url:
            page.on("request", lambda r: r.is_navigation_request() or surprises.append(r.url))
        page.goto(url or report.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert surprises == []


def test_the_worst_table_comes_first_and_its_names_stay_text(visit):
    page = visit()
    expect(page.locator("h1")).to_have_text("4 of 1,002 tables need attention")
    expect(page.locator(".failures")).to_contain_text("broken")
    worst = page.locator(".table").first
    worst.locator("> summary").click()
    expect(worst.locator(".name b")).to_have_text(MARKUP)
    expect(worst.locator(".writer").first).to_contain_text(MARKUP)
    expect(worst.locator(".cause h3").first).to_contain_text("frequent-commits")
    expect(worst.locator(".remedy code").first).to_contain_text("processingTime")
    expect(worst.locator(".histogram .small")).to_have_text("80")
    expect(worst.locator(".curve")).to_be_visible()
    titles = worst.locator(".heat i").evaluate_all("cells => cells.map(cell => cell.title)")
    assert [title.split(": ")[0] for title in titles] == [
        f"{MARKUP}=</script>{MARKUP}{n}" for n in range(3)
    ]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_filtering_and_sorting(visit):
    page = visit()
    page.get_by_role("button", name="Size", exact=True).click()
    expect(page.locator(".name b").first).to_have_text("table-997")
    page.get_by_role("searchbox").fill("FANOUT www")
    expect(page.locator(".table:visible .name b")).to_have_text([LONG])
    expect(page.locator("#shown")).to_have_text("1 of 1,000 shown")


@pytest.mark.parametrize(("width", "scheme"), [(340, "dark"), (800, "light"), (1400, "dark")])
def test_nothing_overflows_and_text_stands_out(visit, width, scheme):
    page = visit(viewport={"width": width, "height": 800}, color_scheme=scheme)
    for rank in (1, 2):
        page.locator(f"#table-{rank} > summary").click()
    overflowing = """() => [...document.querySelectorAll("html, [open], [open] .body > *")]
        .filter(box => box.scrollWidth > box.clientWidth + 8).map(box => box.className)"""
    assert page.evaluate(overflowing) == []
    red = "name => parseInt(getComputedStyle(document.body)[name].slice(4))"
    lighter_text = page.evaluate(red, "color") - page.evaluate(red, "backgroundColor")
    assert lighter_text > 200 if scheme == "dark" else lighter_text < -200


def test_it_reads_without_scripts(visit):
    page = visit(java_script_enabled=False)
    page.locator("#table-2 > summary").click()
    expect(page.locator("#table-2 .remedy code").first).to_have_text('df = df.repartition("day")')
    expect(page.locator("#filter")).to_be_hidden()


def crumbs(path, count=10):
    for n in range(count):
        write_deltalake(path, pa.table({"id": [n]}), mode="append")
    return path


def row(page, name):
    return page.locator(".table").filter(has=page.get_by_text(name, exact=True))


@pytest.fixture(scope="module")
def mixed(desilt, tmp_path_factory):
    """The address of the page for a small lake with every kind of table."""
    lake = tmp_path_factory.mktemp("warehouse")
    crumbs(lake / "it's delta")
    desilt("compact", crumbs(lake / "compacted"))
    next(crumbs(lake / "holed", 2).glob("*.parquet")).unlink()
    (lake / "folder").mkdir()
    catalog = SqlCatalog("c", uri="sqlite://", warehouse=str(lake))
    catalog.create_namespace("db")
    tables = [catalog.create_table(f"db.{name}", pa.schema([("id", pa.int64())])) for name in "ab"]
    for n in range(3):
        pq.write_table(pa.table({"id": [n]}), lake / f"folder/{n}.parquet")
        for table in tables:
            table.append(pa.table({"id": [n]}))
    # This one is laid out as a table without a catalog.
    for file in (lake / "db/a/metadata").glob("*.metadata.json"):
        file.rename(file.with_name(f"v{int(file.name[:5]) + 1}.metadata.json"))
    twice = SizedTable(lake / "twice")
    for _ in range(30):
        twice.add(1, KB).commit("STREAMING UPDATE", 10, queryId="q")
    twice.add(60, MB).commit()
    for region in ("emea", "apac"):
        SizedTable(lake / f"{'quarterly_revenue_' * 6}{region}").add(1, MB).commit()
    path = tmp_path_factory.mktemp("page") / "mixed.html"
    desilt.run("health", lake, "--html", path, "--target-size", "64MB")
    return path.as_uri()


def test_every_offered_command_runs(desilt, visit, mixed):
    page = visit(mixed)
    for name in ("it's delta", "folder", "a"):
        command = row(page, name).locator(".command code").text_content()
        assert "--target-size 64MB" in command
        assert in_shell(desilt, command).wait() == 0
    assert in_shell(desilt, command.replace(" --dry-run", "")).wait() == 0
    expect(row(page, "b").locator(".command")).to_have_count(0)
    expect(row(page, "b").locator(".refusal")).to_contain_text("catalog")


def test_a_table_that_lacks_a_file_comes_first(visit, mixed):
    first = visit(mixed).locator(".table").first
    expect(first.locator(".name b")).to_have_text("holed")
    expect(first.locator(".finding")).to_have_text("missing-file")
    expect(first.locator(".command")).to_have_count(0)


def test_the_filter_finds_every_cause_skips_the_root_and_survives_back(visit, mixed):
    page = visit(mixed)
    shown = page.locator(".table:visible .name b")
    page.get_by_role("searchbox").fill("warehouse")
    expect(shown).to_have_count(0)
    page.get_by_role("searchbox").fill("frequent-commits")
    expect(row(page, "twice").locator(".finding")).to_have_text("shuffle-fanout")
    expect(shown).to_have_text(["twice"])
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("frequent-commits")
    expect(shown).to_have_text(["twice"])


def test_a_second_click_reverses_the_order(visit, mixed):
    page = visit(mixed)
    for end in ("first", "last"):
        page.get_by_role("button", name="Files", exact=True).click()
        expect(getattr(page.locator(".name b"), end)).to_have_text("twice")


@pytest.mark.parametrize("width", [340, 1200])
def test_long_names_are_shown_whole(visit, mixed, width):
    page = visit(mixed, viewport={"width": width, "height": 800})
    cut = "names => names.filter(name => name.scrollWidth > name.clientWidth).length"
    assert page.locator(".name > *").evaluate_all(cut) == 0


@pytest.mark.parametrize("name", ["twice", "compacted"])
@pytest.mark.parametrize("scripts", [True, False])
def test_paper_shows_the_fixes_and_no_floating_header(visit, mixed, scripts, name):
    page = visit(mixed, java_script_enabled=scripts)
    fix = row(page, name).locator(".remedy code").first
    assert not fix.evaluate("code => code.checkVisibility()")
    page.emulate_media(media="print")
    assert fix.evaluate("code => code.checkVisibility()")
    assert page.locator(".head").evaluate("head => getComputedStyle(head).position") == "static"


def test_the_header_does_not_cover_the_focused_row(visit):
    page = visit(viewport={"width": 1200, "height": 400})
    page.locator("#table-30 > summary").focus()
    hidden = """() => document.querySelector(".head").getBoundingClientRect().bottom
        - document.activeElement.getBoundingClientRect().top"""
    for _ in range(12):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(hidden) <= 0


def test_the_page_of_savings_folds_untouched_tables(desilt, visit, tmp_path, monkeypatch):
    crumbs(tmp_path / "lake/archive", 1)
    desilt("compact", crumbs(tmp_path / "lake/sales"))
    monkeypatch.chdir(tmp_path / "lake")
    desilt.run("savings", ".", "--html", tmp_path / "page.html")
    page = visit((tmp_path / "page.html").as_uri())
    expect(page.locator("header")).to_contain_text(str(tmp_path / "lake"))
    expect(page.locator(".account h2")).to_have_text([str(tmp_path / "lake/sales")])
    expect(page.get_by_text("archive")).to_be_hidden()
    page.get_by_text("1 table had no compaction").click()
    expect(page.get_by_text("archive")).to_be_visible()


def test_the_live_page_keeps_work_flags_failures_and_refreshes(desilt, visit, tmp_path):
    lake = tmp_path / "lake"
    crumbs(lake / "sales")
    crumbs(lake / "scratch", 2)
    next(crumbs(lake / "holed", 3).glob("*.parquet")).unlink()
    (crumbs(lake / "broken", 1) / "_delta_log" / f"{1:020}.json").write_text("{nonsense\n")
    flags = ["--settle-after", "0s", "--listen", ":0", "--exclude", "scratch"]
    with auto(desilt, lake, *flags) as service:
        wait_for(lambda: service.made("compact", "done") and service.made("compact", "needless"))
        page = visit(service.url)
        page.clock.install()
        page.reload()
        expect(page.locator("h1")).to_have_text("2 of 3 tables need attention")
        expect(page.locator(".totals")).to_contain_text("Merged 10 files")
        expect(page.locator(".work li").filter(has_text="sales")).to_contain_text("compact done")
        expect(row(page, "holed").locator(".finding")).to_contain_text("compact")
        expect(page.locator(".excluded")).to_contain_text("excluded by scratch")
        row(page, "sales").locator("> summary").click()
        expect(row(page, "sales")).not_to_contain_text("compact needless")

        crumbs(tmp_path / "born", 5).rename(lake / "born")
        wait_for(
            lambda: any(d["table"].endswith("born") for d in service.made("compact", "needless"))
        )
        with page.expect_navigation():
            page.clock.fast_forward(16_000)
        expect(page.locator(".totals")).to_contain_text("Merged 15 files")
        expect(row(page, "sales")).to_have_attribute("open", "")
