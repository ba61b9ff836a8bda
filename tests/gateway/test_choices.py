from datetime import date

import pytest
from django import forms
from django.forms.renderers import DjangoTemplates
from django.test.html import parse_html
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy

from gateway.web.forms import Renderer

HOSTILE = "\"'><script>&amp;"
CHOICES = [
    ("", "—"),
    (HOSTILE, HOSTILE),
    (12345, 12345.5),
    (True, gettext_lazy("No")),
    (HOSTILE + "组", [("day", date(2024, 1, 31)), ("marked", mark_safe("<b>粗</b>"))]),
]


@pytest.mark.parametrize("widget", [forms.Select, forms.SelectMultiple, forms.CheckboxSelectMultiple])
@pytest.mark.parametrize("attrs", [{}, {"id": "id_x", "class": HOSTILE, "required": True, "disabled": False}])
def test_choices_are_written_as_djangos_templates_write_them(widget, attrs):
    ours, theirs = (
        widget(choices=CHOICES).render(HOSTILE, [HOSTILE, "day"], attrs, renderer)
        for renderer in (Renderer(), DjangoTemplates())
    )
    assert parse_html(ours) == parse_html(theirs)
    assert "<script>" not in ours
