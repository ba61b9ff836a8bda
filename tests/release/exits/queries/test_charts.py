from django.template import Context, Template

from release.exits.queries.templatetags.charts import BOTTOM, MOST_BARS, TOP, chart


def answer(*rows, margin=5):
    def shifted(by):
        return [[*row[:-1], row[-1] and row[-1] + by] for row in rows]

    noisy = [[False] * (len(row) - 1) + [abs(row[-1] or 0) < margin] for row in rows]
    columns = [*"ab"[: len(rows[0]) - 1], "n"]
    whole = {"columns": columns, "rows": rows, "low": shifted(-margin), "high": shifted(margin)}
    return whole | {"noisy": noisy}, [name == "n" for name in columns]


def test_bars_start_at_zero_and_a_noisy_interval_does_not_set_the_scale():
    drawn = chart(*answer(["东", 95], ["西", 2], [None, None]))
    assert [each["bar"] for each in drawn["bars"]] == [
        {"x": 0, "width": 950, "low": 900, "high": 1000},
        {"x": 0, "width": 20, "low": 0, "high": 70},
    ]
    assert chart(*answer(*([str(n), 9] for n in range(MOST_BARS + 3))))["more"] == 3


def test_years_become_a_line_for_each_group_in_the_order_of_time():
    rows = [[group, float(year), year - 2000] for group in "东西" for year in (2022, 2020, 2021)]
    drawn = chart(*answer(*rows, ["东", None, 999]))
    assert [line["name"] for line in drawn["lines"]] == ["东", "西"]
    assert [text for text, _ in drawn["ticks"]] == ["2020", "2021", "2022"]
    assert [mark["point"].value for mark in drawn["lines"][0]["marks"]] == [20, 21, 22]
    assert (drawn["grid"][0], drawn["grid"][-1]) == (("0", BOTTOM), ("30", TOP))


def test_one_figure_is_not_drawn_and_labels_stay_text():
    def page(*rows):
        context = dict(zip(("answer", "figures"), answer(*rows, margin=0), strict=True))
        return Template("{% load charts %}{% chart answer figures %}").render(Context(context)).strip()

    assert page([7]) == page(["东", 7]) == ""
    assert "&lt;b&gt;" in page(["<b>", 0], ["西", 0])
