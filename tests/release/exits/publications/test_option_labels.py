"""A refusal names an option by the label that the form gives it."""

from decimal import Decimal

import pytest
from django.utils import translation

from gateway.errors import Invalid
from gateway.translation import say
from release.privacy.cost import Cost
from release.privacy.registry import METHODS
from tests.release.privacy.tables import MIXED


@pytest.mark.parametrize("options", [{"min_size": 3, "max_size": 2}, {"min_size": 5, "columns": ["field"]}])
def test_itemset_sizes_in_chinese(options):
    rules = METHODS["rules"]
    (option,) = [option for option in rules.options if option.name == "min_size"]
    with pytest.raises(Invalid) as refused:
        rules.plan(MIXED, Cost(Decimal(1)), options)
    with translation.override("zh-hans"):
        said, label = say(refused.value.message), say(option.title)
    assert f"“{label}”" in said
    assert "_size" not in said
