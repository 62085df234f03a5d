import io

import pytest
from openpyxl import Workbook
from sqlalchemy import func, select

from evoscope.storage.models import BlobChunk
from tests.support.servers import spec

AMBIGUOUS = b"load;y\n" + b"".join(b"%d,250;%d\n" % (n, n * n) for n in range(1, 21))


def on_table(dataset, target="y"):
    return spec(generations=1) | {"problems": [{"dataset": dataset["id"], "target": target}]}


def test_an_ambiguous_file_names_the_option_that_settles_it(shared_lab):
    before = shared_lab.get("/datasets")["total"]
    refusal = shared_lab.api.post("/datasets", files={"file": ("a.csv", AMBIGUOUS)})
    (fault,) = refusal.json()["detail"]
    assert fault["loc"] == ["body", "decimal"] and "1,250" in fault["msg"]
    assert shared_lab.get("/datasets")["total"] == before
    assert shared_lab.upload(AMBIGUOUS, decimal=",")["columns"][0]["min"] == 1.25


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"a,b\n", "no rows"), (bytes(range(256)) * 9, "binary")]
)
def test_an_unusable_file_gets_its_cause(shared_lab, content, cause):
    refusal = shared_lab.api.post("/datasets", files={"file": ("a.csv", content)})
    assert refusal.status_code == 422 and cause in refusal.text


def test_reading_again_changes_the_table_but_not_its_experiments(shared_lab):
    dataset = shared_lab.upload(AMBIGUOUS, "Größe.csv", decimal=",")
    path = f"/datasets/{dataset['id']}"
    _, (earlier,) = shared_lab.launch(on_table(dataset))

    again = shared_lab.call("PUT", f"{path}/reading", {"decimal": "."})
    _, (later,) = shared_lab.complete(on_table(dataset))

    assert (again["columns"][0]["min"], again["corrections"]["decimal"]) == (1250, ".")
    ranges = [
        shared_lab.get(f"/runs/{run}/model", formula="load")["ranges"]["load"] for run in (earlier, later)
    ]
    assert ranges[1] == [1000 * end for end in ranges[0]]
    original = shared_lab.api.get(f"{path}/original")
    assert original.content == AMBIGUOUS and "Gr%C3%B6%C3%9Fe.csv" in original.headers["content-disposition"]


def test_a_refused_reading_changes_nothing_and_old_readings_do_not_pile_up(shared_lab):
    path = f"/datasets/{shared_lab.upload(AMBIGUOUS + b'7,125;3', decimal=',')['id']}"

    def state():
        with shared_lab.database() as session:
            return shared_lab.get(path), session.scalar(select(func.count()).select_from(BlobChunk))

    before = state()
    assert shared_lab.api.put(f"{path}/reading", json={"header_row": 999}).status_code == 422
    assert state() == before
    shared_lab.call("PUT", f"{path}/reading", {"decimal": "."})
    assert state()[1] == before[1]


def test_another_sheet_can_be_chosen(shared_lab):
    book, file = Workbook(), io.BytesIO()
    for sheet, names in ((book.active, "ab"), (book.create_sheet("Second <try>"), "cd")):
        for row in (list(names), *([n, n * n] for n in range(9))):
            sheet.append(row)
    book.save(file)
    path = f"/datasets/{shared_lab.upload(file.getvalue(), 'book.xlsx')['id']}"
    assert 'value="Second &lt;try&gt;"' in shared_lab.pages.get(path).text
    again = shared_lab.call("PUT", f"{path}/reading", {"sheet": "Second <try>"})
    assert [column["name"] for column in again["columns"]] == ["c", "d"]


def test_a_colleague_fits_a_shared_table_and_keeps_the_experiment_private(shared_lab):
    owner, colleague = shared_lab.person("table owner"), shared_lab.person("colleague")
    dataset = owner.post("/datasets", files={"file": ("a.csv", AMBIGUOUS)}, data={"decimal": ","}).json()
    path = f"/datasets/{dataset['id']}"
    owner.patch(path, json={"shared": True})

    experiment = colleague.post("/experiments", json=on_table(dataset)).json()["id"]

    assert [each["id"] for each in colleague.get(f"{path}/experiments").json()["items"]] == [experiment]
    assert owner.get(f"{path}/experiments").json()["total"] == 0
    assert colleague.put(f"{path}/reading", json={"decimal": "."}).status_code == 403
    page = shared_lab.pages.get(path, headers=colleague.headers).text
    assert 'id="fit"' in page and "Read again" not in page


def test_pages_keep_a_files_text_as_text(shared_lab):
    rows = b"".join(b"%d,<i>%d,%d\n" % (n * n, n, n % 5) for n in range(9))
    dataset = shared_lab.upload(b"<i>title\n\n<i>a,<i>b,<i>c\n" + rows, "<i>.csv")
    for path in ("/datasets", f"/datasets/{dataset['id']}"):
        page = shared_lab.pages.get(path).text
        assert "&lt;i&gt;" in page and "<i>" not in page


def test_a_code_can_be_overruled_and_a_selection_tried(shared_lab):
    content = b"x,y,y_err\n" + b"".join(b"%d,%d,1\n" % (n, -999 if n == 3 else n * n) for n in range(12))
    dataset = shared_lab.upload(content)
    path = f"/datasets/{dataset['id']}"
    tried = shared_lab.call("POST", f"{path}/selection", {"target": "y", "uncertainty": "y_err"})

    assert (dataset["options"]["missing"], dataset["columns"][2]["uncertainty_of"]) == ([-999], "y")
    assert (tried["inputs"], tried["train_rows"] + tried["test_rows"]) == (["x"], 11)
    assert shared_lab.call("PUT", f"{path}/reading", {"missing": []})["columns"][1]["min"] == -999
    assert 'value="none"' in shared_lab.pages.get(path).text
    assert shared_lab.upload(content, missing=["-999", "4"])["columns"][1]["missing"] == 2
    assert shared_lab.upload(content, missing="")["columns"][1]["missing"] == 1
