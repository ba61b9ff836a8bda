from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, refusals_on
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_steward, dataset_named
from release.data.joins import actions
from release.data.joins.api import NewView
from release.data.uploads import take_upload


class ViewForm(SerializerForm, serializer=NewView):
    title = Input(_("Title"))
    slug = Input(_("Short name"), _("Letters, digits and dashes. Programs use it."))
    other: forms.ModelChoiceField = forms.ModelChoiceField(
        None,
        label=_("Another dataset about the same people"),
        to_field_name="slug",
        empty_label="—",
        required=False,
    )
    file = Input(
        _("Or a public code table"),
        _(
            "Each code stands once, in the first column or in one named as the dataset's is. "
            "All of it becomes public."
        ),
    )
    on = forms.ChoiceField(label=_("The column that holds those codes"), required=False)
    stack: forms.ModelMultipleChoiceField = forms.ModelMultipleChoiceField(
        None,
        label=_("Or datasets to stack with this one"),
        help_text=_(
            "They have the same columns, and their rows are put together. Unless they share ID numbers or "
            "credit codes, or you tick the last box, results carry more noise: anyone may be in all "
            "of them."
        ),
        to_field_name="slug",
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    common_unit = Input(_("An identifier means the same person in all the stacked datasets"))

    def __init__(self, *args: Any, base: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = Dataset.objects.filter(steward=base.steward, budget__isnull=False, current__isnull=False)
        for name in ("other", "stack"):
            self.fields[name].queryset = own.exclude(id=base.id)  # type: ignore[attr-defined]
        columns = [(field.name, field.label) for field in base.schema.attributes]
        self.fields["on"].choices = [("", "—"), *columns]  # type: ignore[attr-defined]


@admit(Role.STEWARD)
def new(request: UserRequest, slug: str) -> HttpResponse:
    base = dataset_named(request.user, slug)
    check_steward(request.user, base)
    form = bind(request, ViewForm, base=base)
    if form.is_valid():
        sent = dict(form.cleaned_data)
        with refusals_on(form):
            codes = take_upload(sent) if sent["file"] else sent.pop("file")
            view = actions.create_view(actor=request.user, base=base, codes=codes, **sent)
            return redirect("version", view.versions.get().id)
    intro = _("The result is used like any dataset. Whatever is spent on it is spent from every source.")
    return form_page(request, form, title=_("Join this dataset"), submit=_("Make the view"), intro=intro)
