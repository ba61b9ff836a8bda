"""A form takes the limits, choices and defaults of the API's serializer."""

import pytest
from rest_framework import serializers

from gateway.web.serializer_forms import Input, SerializerForm


class Order(serializers.Serializer):
    name = serializers.CharField(max_length=3)
    secret = serializers.CharField(trim_whitespace=False, allow_blank=True, default="")
    count = serializers.IntegerField(min_value=1, max_value=5, default=2)
    until = serializers.DateField(allow_null=True)
    size = serializers.ChoiceField([("s", "Small")], required=False)
    sides = serializers.ListField(child=serializers.ChoiceField(["a", "b"]), allow_empty=False)
    urgent = serializers.BooleanField(default=False)


class OrderForm(SerializerForm, serializer=Order):
    name = Input("Name", rows=4)
    secret = count = until = sides = urgent = Input()
    size = Input("Size", blank="Any")


GOOD = {
    "name": "abc",
    "secret": " x ",
    "count": 5,
    "until": None,
    "size": "s",
    "sides": ["b"],
    "urgent": True,
}


def test_both_read_the_same_values():
    form, serializer = OrderForm(GOOD), Order(data=GOOD)
    assert form.is_valid()
    assert serializer.is_valid()
    assert form.cleaned_data == serializer.validated_data == GOOD


@pytest.mark.parametrize(
    "bad", [{"name": "abcd"}, {"count": 0}, {"count": 6}, {"size": "x"}, {"sides": []}, {"sides": ["c"]}]
)
def test_both_refuse_the_same_values(bad):
    serializer = Order(data=GOOD | bad)
    assert not serializer.is_valid()
    assert list(OrderForm(GOOD | bad).errors) == list(serializer.errors) == list(bad)


def test_a_default_is_shown_and_must_be_sent():
    assert OrderForm()["count"].value() == 2
    assert set(OrderForm({}).errors) == {"name", "count", "sides"}


def test_the_form_adds_what_a_page_needs():
    assert 'rows="4"' in str(OrderForm()["name"])
    assert 'type="date"' in str(OrderForm()["until"])
    assert OrderForm().fields["size"].choices == [("", "Any"), ("s", "Small")]


def test_a_field_that_the_serializer_lacks_fails_at_import():
    with pytest.raises(KeyError, match="colour"):

        class Stray(SerializerForm, serializer=Order):
            colour = Input()
