"""A form takes its fields' types, limits, choices and defaults from the API's serializer for the same input.

The form adds only what a page needs: labels, help and widgets.
"""

from typing import Any

from django import forms
from django.forms.forms import DeclarativeFieldsMetaclass
from rest_framework import serializers
from rest_framework.fields import empty

from gateway.web.forms import DateInput

_LIMITS = ("max_length", "min_value", "max_value", "max_digits", "decimal_places")
_FORM_FIELDS: dict[type, type[forms.Field]] = {
    serializers.BooleanField: forms.BooleanField,
    serializers.CharField: forms.CharField,
    serializers.ChoiceField: forms.ChoiceField,
    serializers.DateField: forms.DateField,
    serializers.DecimalField: forms.DecimalField,
    serializers.FileField: forms.FileField,
    serializers.FloatField: forms.FloatField,
    serializers.IntegerField: forms.IntegerField,
    serializers.SlugField: forms.SlugField,
}


def form_field(field: Any, *, rows: int = 0, blank: object = None, **options: Any) -> Any:
    """`rows` makes it a text box of that height, and `blank` names an empty first choice.

    A default is shown as the initial value, and the field is then required. Other options are Django's.
    """
    if isinstance(field, serializers.ListField):
        kind: Any = forms.MultipleChoiceField
        derived: dict[str, Any] = {"widget": forms.CheckboxSelectMultiple, "required": not field.allow_empty}
        field = field.child
    else:
        kind = _FORM_FIELDS[type(field)]
        derived = {name: limit for name in _LIMITS if (limit := getattr(field, name, None)) is not None}
        may_be_empty = field.allow_null or getattr(field, "allow_blank", False) or kind is forms.BooleanField
        derived["required"] = not may_be_empty and (field.required or field.default is not empty)
        if derived["required"] and not field.required:
            derived["initial"] = field.default
    if isinstance(field, serializers.ChoiceField):
        derived["choices"] = [*([("", blank)] if blank else []), *field.choices.items()]
    elif isinstance(field, serializers.CharField):
        derived |= {
            "strip": field.trim_whitespace,
            "widget": forms.Textarea({"rows": rows}) if rows else None,
        }
    elif isinstance(field, serializers.DateField):
        derived["widget"] = DateInput
    return kind(**derived | options)


class Input:
    """In a `SerializerForm`, stands for the serializer's field of the same name. See `form_field`."""

    def __init__(self, label: object = None, help_text: object = "", **options: Any) -> None:
        self.options = {"label": label, "help_text": help_text, **options}


class _InputsMetaclass(DeclarativeFieldsMetaclass):
    def __new__(cls, name: str, bases: Any, attrs: dict[str, Any], serializer: Any = None) -> Any:
        for key, value in attrs.items():
            if isinstance(value, Input):
                attrs[key] = form_field(serializer().fields[key], **value.options)
        return super().__new__(cls, name, bases, attrs)


class SerializerForm(forms.Form, metaclass=_InputsMetaclass):
    """A subclass that declares an `Input` names its serializer: `class F(SerializerForm, serializer=S)`."""
