import io
import json

import pytest
from django.core.management import CommandError, call_command

DAY = {"name": "day", "type": "date", "constraints": {"minimum": "2000-01-01", "maximum": "2030-01-01"}}


def preview(*arguments):
    out = io.StringIO()
    call_command("preview", *map(str, arguments), stdout=out)
    return json.loads(out.getvalue())


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("名单\ncode,day\n0012,2023年5月1日\n0013,1999.1.1\n", encoding="gb18030")
    return path


def test_cells_are_text_without_a_schema(file):
    result = preview(file)
    assert (result["columns"], result["header_row"], result["sheet"]) == (["code", "day"], 2, None)
    assert result["rows"] == [["0012", "2023年5月1日"], ["0013", "1999.1.1"]]
    assert [entry["row"] for entry in result["skipped"]] == [1]
    assert len(preview(file, "--header-row", 0)["rows"]) == 4


def test_a_schema_types_the_cells_and_adds_the_report(file, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps({"fields": [DAY]}))
    result = preview(file, "--schema", tmp_path / "schema.json")
    assert result["rows"] == [["2023-05-01"], [None]]
    assert result["report"]["columns"][0]["first_rows"] == [4]


def test_bad_input_is_a_message(file):
    with pytest.raises(CommandError, match="JSON"):
        preview(file, "--schema", file)
    with pytest.raises(CommandError, match=r"absent\.csv"):
        preview(file.with_name("absent.csv"))
