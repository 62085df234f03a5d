"""The tutorial's story, with small populations: compare, sweep, explain, fork and publish."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.pages import traces


def launch_preset(page, server, title, **settings):
    page.goto("launch")
    page.get_by_role("link", name=title).click()
    expect(page.get_by_role("button", name="Launch")).to_be_enabled()
    for name, value in settings.items():
        for field in page.locator(f"#algorithms [data-field={name}] input").all():
            field.evaluate("field => field.closest('details')?.setAttribute('open', '')")
            field.fill(str(value))
    page.get_by_role("button", name="Launch").click()
    expect(page).to_have_url(re.compile(r"/compare$"))
    # A page that redraws all the while would take the processor from the runs.
    comparison = page.url
    page.goto("about:blank")
    server.wait(comparison.split("/")[-2])
    page.goto(comparison)


@pytest.mark.thorough
def test_from_three_algorithms_to_a_papers_files(page, server):
    launch_preset(page, server, "Three algorithms", population_size=20, max_evaluations=200)
    comparison = page.url
    rows = page.locator("#summaries tbody tr")
    expect(rows.locator("th")).to_have_text(["Standard GP", "Offspring selection GP", "ALPS"])
    expect(rows.locator("td:nth-child(2)")).to_have_text(["20 Typical run"] * 3)
    expect(page.locator("#summaries .verdict").first).to_contain_text("At 200 evaluations")
    # Three pairs, on training and on test rows.
    expect(page.locator("#outcomes details tbody tr")).to_have_count(6)

    launch_preset(page, server, "Selection pressure", population_size=30, generations=60)
    page.locator("#sweep-tournament_size").scroll_into_view_if_needed()
    expect(page.locator("#sweep-tournament_size")).to_have_attribute("state", "ready")
    assert traces(page, "#sweep-tournament_size")[-1]["x"] == [2, 5, 25]
    page.get_by_role("combobox", name="Measure").select_option("genotypic_similarity")
    expect(page.locator("#summaries .verdict").first).to_contain_text("“Tournament size 25” ranks highest")
    expect(page.locator("#findings tr", has_text="Tournament size 25")).to_contain_text("ollapse")

    rows.filter(has_text="Tournament size 25").get_by_role("link", name="Typical run").click()
    page.get_by_role("link", name="Explain", exact=True).click()
    expect(page.locator(".findings .collapse").first).to_contain_text("generation")
    page.get_by_role("button", name="Fork this run").click()
    page.get_by_label("From snapshot").select_option("0")
    size = page.locator("#fork [data-field=tournament_size] input")
    size.evaluate("field => field.closest('details')?.setAttribute('open', '')")
    size.fill("2")
    page.get_by_role("button", name="Start the fork").click()
    expect(page.get_by_role("link", name="Forked at generation 0")).to_be_visible()
    page.get_by_role("link", name="Compare these runs").click()
    expect(page.locator("#picked .state")).to_have_text(["Finished"] * 2)
    expect(page.locator("#curves .legendtext")).to_have_count(2)
    expect(page.locator("#curves .annotation")).to_have_text("fork")

    page.goto(comparison)
    page.get_by_role("link", name="Publish this view").click()
    expect(page.locator("#methods")).to_contain_text("3 configurations was run with 20 seeds")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the bundle").click()
    bundle = zipfile.ZipFile(download.value.path())
    median = rows.locator("strong").first
    page.go_back()
    assert f"${median.inner_text()}$ [" in bundle.read("table.tex").decode()
    assert len(bundle.read("runs.csv").splitlines()) == 61
