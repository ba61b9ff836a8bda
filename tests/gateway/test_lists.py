import pytest

from gateway.lists import split_list


@pytest.mark.parametrize("between", [",", "，", "、", ";", "；", "\t", "\r\n", " ，\u3000", "、、"])
def test_any_usual_mark_parts_items(between):
    assert split_list(f" 甲{between}Farm tools{between}") == ["甲", "Farm tools"]


def test_spaces_part_items_only_when_asked():
    assert split_list("a b\u3000c，d", spaces=True) == ["a", "b", "c", "d"]
    assert split_list(" ，") == []


def test_a_known_name_keeps_its_own_marks():
    known = ["农", "农、林、牧、渔业", "面积(亩)"]
    assert split_list("农、林、牧、渔业 、农、面积(亩)，农机", known=known) == [
        known[1],
        "农",
        "面积(亩)",
        "农机",
    ]
