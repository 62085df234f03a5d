import re
import runpy

import numpy as np
from playwright.sync_api import expect
from pytest import approx

from tests.support.pages import traces, wait_for_charts

ROWS = np.random.default_rng(0).integers(1, 30, (80, 2))
LINES = ["Rig 4", "load;T (°C);yield", *(f"{a},500;{b};{2 * a + 1 + 3 * b}" for a, b in ROWS), "1,500;;3"]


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
    expect(page.locator("#chart-importance")).to_contain_text("uses no input")


def type_a_formula(page):
    field = page.get_by_label("Try your own formula")
    field.fill("c1*lod")
    field.press("Enter")
    expect(page.locator("#typed-result mark")).to_have_text("l")
    field.fill("c1*load + c2*")
    page.get_by_role("button", name="T (°C)", exact=True).click()
    field.press("Enter")
    expect(page.locator("#typed-result")).to_contain_text("c1 = 2, c2 = 3.")
    page.reload()
    wait_for_charts(page)
    test = traces(page, "#chart-predicted")[2]
    assert test["name"] == "Test" and test["y"] == approx(test["x"])


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def test_from_an_ambiguous_file_to_an_exported_formula(page):
    upload_and_answer(page)
    launch_and_stop(page)
    walk_the_front(page)
    type_a_formula(page)

    page.set_input_files("[type=file]", file("new.csv", "T (°C),load\n10,5\n500,5\n"))
    expect(page.locator("#predicted")).to_contain_text("1 row outside the training ranges")
    predictions = downloaded(page, page.get_by_role("button", name="Download all as CSV"))
    *_, prediction, remark = predictions.read_text("utf-8-sig").splitlines()[2].split(",")
    assert (float(prediction), remark) == (approx(1510), "outside the training range: T (°C)")
    exported = runpy.run_path(str(downloaded(page, page.get_by_role("link", name="Python"))))
    assert exported["predict"]({"load": [5], "T (°C)": [10]}) == approx([40])
