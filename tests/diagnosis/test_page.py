"""The HTML page, in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright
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

    def opened(**options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(120_000)
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda surprise: surprises.append(surprise))
        page.on("request", lambda r: r.is_navigation_request() or surprises.append(r.url))
        page.goto(report.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert surprises == []


def test_the_worst_table_comes_first_and_its_names_stay_text(visit):
    page = visit()
    expect(page.locator("h1")).to_have_text("2 of 1,000 tables need attention")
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
