"""The conventions of the portal's forms and lists."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from gateway.errors import Refusal
from gateway.translation import say
from gateway.web import choices

AnyForm = TypeVar("AnyForm", bound=forms.BaseForm)


class Renderer(TemplatesSetting):
    form_template_name = "web/form.html"
    field_template_name = "web/field.html"

    def render(self, template_name: str, context: dict[str, Any], request: HttpRequest | None = None) -> str:
        if write := choices.WRITERS.get(template_name):
            return "\n".join(write(context["widget"]))
        return super().render(template_name, context, request)


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


def bind(request: HttpRequest, form: type[AnyForm], **kwargs: Any) -> AnyForm:
    return form(request.POST, request.FILES, **kwargs) if request.method == "POST" else form(**kwargs)


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows an action's refusal beside the field that it names, and carries on after the block."""
    try:
        yield
    except Refusal as refusal:
        field = refusal.field if refusal.field in form.fields else None
        for message in (refusal.message, *refusal.details):
            form.add_error(field, say(message))


def submitted(form: forms.BaseForm, action: Callable[..., object], /, **known: Any) -> bool:
    """Gives a valid form's data to the action. False if the form must be shown, with any refusal on it."""
    if form.is_valid():
        with refusals_on(form):
            action(**known, **form.cleaned_data)
            return True
    return False


def succeeded(request: HttpRequest, notice: Any, to: str, *args: object) -> HttpResponse:
    """Goes on to a page, which shows the notice."""
    messages.success(request, notice)
    return redirect(to, *args)


@contextmanager
def refusals_flashed(request: HttpRequest) -> Iterator[None]:
    """For a button with no form: shows an action's refusal on the next page, and carries on."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, say(refusal.message))


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    *,
    title: object,
    submit: object,
    intro: object = "",
    confirm: object = "",
) -> HttpResponse:
    """`confirm` is the question that a destructive form asks before it is sent."""
    context = {"form": form, "title": title, "submit": submit, "intro": intro, "confirm": confirm}
    return render(request, "web/form_page.html", context)


class _SearchForm(forms.Form):
    q = forms.CharField(max_length=100, required=False)


def search_text(request: HttpRequest) -> str:
    form = _SearchForm(request.GET)
    return form.cleaned_data["q"] if form.is_valid() else ""


PAGE_SIZE = 30


def page(request: HttpRequest, items: Any) -> Page:
    return Paginator(items, PAGE_SIZE).get_page(request.POST.get("page") or request.GET.get("page"))
