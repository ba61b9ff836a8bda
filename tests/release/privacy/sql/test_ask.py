"""`shuzha ask`, as its user runs it."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

FIELDS = [
    {"name": "人员", "role": "identifier"},
    {"name": "类别", "constraints": {"required": True, "enum": ["面上", "重点"]}},
    {"name": "金额", "type": "number", "constraints": {"minimum": 0, "maximum": 5000}},
]


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"p{at // 2},{'重点' if at % 4 == 0 else '面上'},{10 + at % 4}" for at in range(400)]
    (tmp_path / "projects.csv").write_text("\n".join(["人员,类别,金额", *rows]), encoding="utf-8")
    schema = {"fields": FIELDS, "privacy": {"unit": "人员", "maxRows": 2}}
    resources = [{"name": "projects", "path": "projects.csv", "schema": schema}]
    (tmp_path / "datapackage.json").write_text(json.dumps({"resources": resources}))

    def run(script, *options, encoding="utf-8"):
        (tmp_path / "q.sql").write_text(script, encoding=encoding)
        call_command("ask", "datapackage.json", "q.sql", *options, stdout=(printed := io.StringIO()))
        return json.loads(printed.getvalue())

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
def test_each_statement_gets_an_answer_or_a_refusal(ask, encoding):
    script = """-- 按类别统计项目的数量和平均金额;
        SELECT 类别, COUNT(*) AS 项目数, ROUND(AVG(金额), 1) AS 平均 FROM projects GROUP BY 1 ORDER BY 2 DESC;
        SELECT * FROM projects;
        SELECT COUNT(*) FROM projects WHERE 类别 = '面上;';
    """
    first, second, third = ask(script, "--epsilon=1000000", encoding=encoding)
    rows = [["面上", 300, 12.0], ["重点", 100, 10.0]]
    noisy = [[False] * 3] * 2
    assert first == {
        "columns": ["类别", "项目数", "平均"],
        "rows": rows,
        "low": rows,
        "high": rows,
        "noisy": noisy,
    }
    assert second.keys() == {"code", "detail"}
    assert third["rows"] == [[0]]
    assert "面上;" in third["notes"][0]


def test_alone_each_has_its_own_draw_and_together_they_share_one(ask):
    script = "SELECT SUM(金额 - 11.0) FROM projects;" * 2
    first, second = ask(script, "--epsilon=1")
    assert first["rows"] != second["rows"]
    first, second = ask(script, "--epsilon=1", "--together")
    assert first["rows"] == second["rows"]


@pytest.mark.parametrize("options", [(), ("--epsilon=0",), ("--epsilon=1", "--delta=2")])
def test_a_bad_price_is_named(ask, options):
    with pytest.raises(CommandError, match=r"epsilon|delta"):
        ask("SELECT COUNT(*) FROM projects", *options)
