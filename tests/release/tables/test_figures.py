import pytest

from release.tables import figures


def exact(*values):
    return [(value, value, value) for value in values]


@pytest.mark.parametrize(
    ("column", "shown"),
    [
        ([(1200, 1188.2, 1211.9), (3.0, 0, 14.5)], ["1,200", "3"]),
        ([(51234.567, 49000, 53000), (12.345, 0, 900)], ["51,235", "12"]),
        ([(41.23456, 40.9, 41.5), (None, None, None)], ["41.23", "—"]),
        ([(0.123456, 0.12, 0.127), (-0.00001, -0.003, 0.003)], ["0.1235", "0.0000"]),
        ([(41.23456, 41.23455, 41.23457)], ["41.23"]),
        ([(40.2, 40.1, 40.3), (15.9, 15.7, 16.1)], ["40.2", "15.9"]),
        ([(2.5, None, None), (float("nan"), None, None)], ["2.5", "nan"]),
        (exact(10.5, 0.1 + 0.2, 0), ["10.5", "0.3", "0.0"]),
        (exact(123456.789, 5), ["123,456.79", "5.00"]),
        (exact("2024-01-31", True), ["2024-01-31", "True"]),
    ],
)
def test_a_column_is_rounded_to_what_its_margins_bear(column, shown):
    assert [figures.text(value, figures.places(column)) for value, _, _ in column] == shown
