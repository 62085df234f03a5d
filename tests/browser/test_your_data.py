import re
import runpy

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx

from tests.support.pages import traces, wait_for_charts

ROWS = np.random.default_rng(0).integers(1, 30, (80, 2))
# With exact values the search would end at once.
NOISE = np.random.default_rng(1).normal(0, 1e-3, 80)
LINES = [
    "Rig 4",
    "load;T (°C);spare;yield",
    *(
        f"{a},500;{b};{a * b % 7};{round(1000 * (2 * a + 1 + 3 * b + e))}e-3"
        for (a, b), e in zip(ROWS, NOISE, strict=True)
    ),
    "1,500;;1;3",
]


def file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode("cp1252")}


def upload_and_answer(page):
    page.goto("datasets")
    page.set_input_files("[type=file]", file("empty.csv", "\n"))
    expect(page.locator(".upload-question")).to_contain_text("The file is empty")
    dropped = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'rig.csv')); return d }",
        "\n".join(LINES),
    )
    page.dispatch_event(".drop-zone", "drop", {"dataTransfer": dropped})
    page.get_by_role("button", name="Decimal point").click()
    expect(page.locator("#first-rows td").nth(1)).to_have_text(f"{ROWS[0, 0]}500")
    page.get_by_label("Decimal mark").select_option(",")
    page.get_by_role("button", name="Read again").click()
    expect(page.locator("#first-rows td").nth(1)).to_have_text(f"{ROWS[0, 0]}.5")
    expect(page.locator("#left-out")).to_contain_text("Left out 1 of 81 rows")


def take_the_choices_to_the_full_form_and_back(page):
    page.get_by_label("Use spare as an input").uncheck()
    page.get_by_label("Their share").select_option("0.2")
    page.get_by_role("link", name="More settings and algorithms").click()
    expect(page.get_by_role("checkbox", name="spare")).not_to_be_checked()
    expect(page.get_by_label("Test share")).to_have_value("0.2")
    page.go_back()
    expect(page.get_by_label("Use spare as an input")).not_to_be_checked()
    expect(page.get_by_label("Their share")).to_have_value("0.2")


def launch_and_stop(page):
    page.get_by_label("Search time").fill("0")
    page.get_by_role("button", name="Find a formula").click()
    expect(page.get_by_label("Search time")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Search time").fill("600")
    page.get_by_role("button", name="Find a formula").click()
    expect(page.get_by_role("heading", name="Best formula so far")).to_be_visible(timeout=300_000)
    expect(page.locator("#formula-card .stat").first).to_have_text("Test R²1.000")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("heading", name="Best formula", exact=True)).to_be_visible()
    expect(page.locator("#trust")).to_contain_text("“T (°C)” is missing on line 83")
    wait_for_charts(page)


def walk_the_front(page):
    page.locator("#front a[aria-current]").focus()
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("heading", name="A simpler formula")).to_be_visible()
    page.locator("#chart-front .point").first.click(force=True)
    expect(page).to_have_url(re.compile(r"\?size=1$"))
    page.locator("#chart-importance").scroll_into_view_if_needed()
    # One node has room for a constant or for the stronger input, whichever the search had by then.
    expect(page.locator("#chart-importance")).to_contain_text(re.compile(r"uses no input|T \(°C\)"))
    expect(page.locator("#chart-importance")).not_to_contain_text("load", use_inner_text=True)


def type_a_formula(page):
    field = page.get_by_label("Try your own formula")
    field.fill("c1*lod")
    field.press("Enter")
    expect(page.locator("#typed-result mark")).to_have_text("l")
    field.fill("c1*load + c2*")
    page.get_by_role("button", name="T (°C)", exact=True).click()
    field.press("Enter")
    expect(page.locator("#typed-result")).to_contain_text(re.compile(r"c1 = (2|1\.999)"))
    page.reload()
    wait_for_charts(page)
    test = traces(page, "#chart-predicted")[2]
    assert test["name"] == "Test" and test["y"] == approx(test["x"], abs=0.01)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


@pytest.mark.thorough
def test_from_an_ambiguous_file_to_an_exported_formula(page):
    upload_and_answer(page)
    take_the_choices_to_the_full_form_and_back(page)
    launch_and_stop(page)
    walk_the_front(page)
    type_a_formula(page)

    page.set_input_files("[type=file]", file("new.csv", "T (°C),load\n10,5\n500,5\n"))
    expect(page.locator("#predicted")).to_contain_text("1 row outside the training ranges")
    predictions = downloaded(page, page.get_by_role("button", name="Download all as CSV"))
    *own, prediction, low, high, remark = predictions.read_text("utf-8-sig").splitlines()[2].split(",")
    assert (own, remark) == (["500", "5"], "outside the training range: T (°C)")
    assert float(low) < float(prediction) == approx(1510, abs=0.1) and float(prediction) < float(high)
    exported = runpy.run_path(str(downloaded(page, page.get_by_role("link", name="Python"))))
    assert exported["predict"]({"load": [5], "T (°C)": [10]}) == approx([40], abs=0.01)

    page.get_by_label("Try your own formula").fill("111*load")
    page.get_by_role("button", name="Fit and score").click()
    expect(page.locator("#predicted tbody tr").first).to_contain_text("555")
