import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.pages import traces, wait_for_charts, watched_page
from tests.support.servers import spec
from tests.support.synthetic import store, with_dips
from tests.support.synthetic_suite import store_suite


def saved(page, chart, kind):
    with page.expect_download() as download:
        chart.get_by_text(kind, exact=True).click()
    return Path(download.value.path()).read_bytes()


def test_a_comparison_fills_in_while_its_runs_come(page, server):
    experiment, _ = server.launch(
        spec(seeds=(1, 2), generations=300) | {"sweep": {"tournament_size": [2, 9]}}
    )
    server.call("POST", f"/experiments/{experiment}/pause")
    page.goto(f"experiments/{experiment}")
    wait_for_charts(page)
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".verdict")).to_contain_text("Too few seeds: with 2 runs each")
    expect(page.locator("#experiment-header .state")).to_have_text("Finished")
    expect(page.locator("#curves-test_r2")).to_have_attribute("state", "ready")
    page.locator("#curves").scroll_into_view_if_needed()
    page.wait_for_function(
        "() => document.querySelector('#curves .plot').data?.at(-1).customdata?.at(-1) === 2"
    )

    page.get_by_role("combobox", name="Against").select_option("cpu_seconds")
    expect(page.locator("#curves .xtitle")).to_contain_text("CPU time")
    page.get_by_text("2 of 2 configurations").click()
    page.get_by_role("checkbox", name="tournament size 2").uncheck()
    page.get_by_role("button", name="Show the ticked ones").click()
    expect(page.locator("#summaries tbody th")).to_have_text(["Tournament size 9"])
    assert "x=cpu_seconds" in page.url

    page.locator("#distribution").scroll_into_view_if_needed()
    page.locator("#distribution .scatterlayer .point").first.click(force=True)
    expect(page).to_have_url(re.compile(r"/runs/\d+$"))


@pytest.mark.thorough
def test_the_dips_of_a_hundred_runs_show_and_the_chart_saves(page, server):
    random = np.random.default_rng(0)
    experiment, runs = store(server, {"A": [with_dips(random) for _ in range(100)]})
    page.goto(f"experiments/{experiment}/compare?show=runs")
    expect(page.locator("#curves")).to_have_attribute("state", "ready")
    lines = traces(page, "#curves")
    assert len(lines) == 101 and all(set(range(19, 1000, 20)) <= set(line["x"]) for line in lines)
    assert saved(page, page.locator("#curves"), "SVG").count(b'class="js-line"') >= 101

    page.goto(f"experiments/{experiment}/runs")
    for box in page.get_by_role("checkbox").all()[:3]:
        box.check()
    page.get_by_role("button", name="Compare the ticked runs").click()
    page.get_by_role("link", name=f"Leave out run {runs[1]}").click()
    expect(page.locator("#curves .legendtext")).to_have_text(
        [f"A, seed {k + 1} (run {runs[k]})" for k in (0, 2)]
    )


@pytest.mark.thorough
def test_a_report_works_offline_and_every_chart_saves(browser, server, tmp_path):
    label, random = "</script><img src=x> °", np.random.default_rng(0)
    experiment, _ = store(server, {label: [with_dips(random, 2500) for _ in range(2)]})
    report = tmp_path / "report.html"
    report.write_bytes(server.api.get(f"/experiments/{experiment}/bundle/report.html").content)
    with watched_page(browser, tmp_path.as_uri(), offline=True) as page:
        page.goto(report.as_uri())
        wait_for_charts(page)
        charts = page.locator("evo-chart")
        expect(charts.first.locator(".legendtext")).to_have_text(label)
        assert charts.first.locator(".plot").evaluate("plot => plot._context.showSendToCloud") is False
        assert len(saved(page, charts.first, "CSV").splitlines()) == 1 + 3 * 2501
        assert saved(page, charts.first, "PNG").startswith(b"\x89PNG")
        assert charts.count() == 9
        for chart in charts.all():
            assert saved(page, chart, "SVG").startswith(b"<svg")


@pytest.mark.thorough
def test_the_heatmap_opens_a_problem_and_controls_follow_back_and_the_unit(page, server):
    random = np.random.default_rng(0)
    runs = {problem: {name: [with_dips(random, 20) for _ in range(3)] for name in "AB"} for problem in "PQR"}
    page.goto(f"experiments/{store_suite(server, runs)}/compare")
    page.get_by_role("link", name="Across problems").click()
    expect(page.locator("#ranks .plot")).to_contain_text("CD = ")
    page.locator("#heatmap").get_by_role("link", name="Q").click()
    expect(page.locator("#summary-1 h2")).to_contain_text("Test R² over seeds on Q")

    page.get_by_label("Budget", exact=True).fill("1500")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#summary-1 h2")).to_contain_text("at 1,500 evaluations")
    page.get_by_role("combobox", name="Counted in").select_option("generation")
    expect(page.locator("#summary-1 h2")).to_contain_text("at 20 generations")
    page.go_back()
    expect(page.locator("#summary-1 h2")).to_contain_text("at 1,500 evaluations")
    expect(page.get_by_role("combobox", name="Counted in")).to_have_value("")
    expect(page.get_by_label("Budget", exact=True)).to_have_value("1500")

    page.get_by_role("link", name="Publish this view").click()
    expect(page.locator("#methods")).to_contain_text("We report test R² at a budget of 1,500 evaluations")


def test_experiments_are_picked_by_name(page, server):
    random = np.random.default_rng(0)
    first, second = (
        store(server, {"A": [with_dips(random, 20)]}, settings={"A": {"elites": elites}})[0]
        for elites in (1, 2)
    )
    page.goto(f"compare?experiment={first}&centre=median")
    page.get_by_role("combobox", name="Experiment").select_option(label=f"Made up ({second})")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#summaries tbody th")).to_have_text(
        ["Standard GP, elites 1", "Standard GP, elites 2"]
    )
    expect(page.get_by_role("combobox", name="Line")).to_have_value("median")
    wait_for_charts(page)
