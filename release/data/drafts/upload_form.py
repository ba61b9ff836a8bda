"""The first page: one question, and the file. All else has a sound default."""

from pathlib import PureWindowsPath
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input
from gateway.web.templatetags.portal import amount
from release.data.datasets.api import NewDataset
from release.data.datasets.forms import SizeForm, amount_field
from release.data.drafts import actions
from release.data.drafts.models import About
from release.data.uploads import SheetForm
from release.ledger import actions as ledger

_MEANINGS = {
    About.PUBLIC: _("Such as a published list of schools or awards. It is served as it is."),
    About.ORGANIZATIONS: _("Firms, institutes or their projects. No answer gives one of them away."),
    About.PEOPLE: _("Experts, applicants or staff. No answer gives anyone away. Choose this if in doubt."),
}


class DatasetForm(SizeForm, SheetForm, serializer=NewDataset):
    general = ("title", "slug", "description", *SheetForm.advanced)
    # A public list has no use for these.
    private = ("schema", "approximate_rows", "population", "epsilon", "delta", "accounting")

    about = forms.ChoiceField(
        label=_("What is this list?"), choices=About, widget=forms.RadioSelect, required=False
    )
    title = Input(_("Title"), _("By default, the file's name."), required=False)
    slug = Input(_("Short name"), _("Letters, digits and dashes. Programs use it."), required=False)
    description = Input(_("Description"), rows=2)
    schema = Input(
        _("Schema file"),
        _("A Table Schema in JSON. If you have none, you describe the columns on the next page."),
        widget=forms.FileInput({"accept": ".json"}),
        required=False,
    )
    population = forms.ChoiceField(
        label=_("Whom it is about"),
        help_text=_(
            "Datasets about the same people must share one budget. An approver confirms a new population."
        ),
        required=False,
    )
    epsilon = amount_field(
        _("Privacy budget ε"),
        initial="5",
        help_text=_(
            "The most that all releases from it may ever spend together. One release often costs about 1."
        ),
    )
    delta = amount_field(_("Privacy budget δ"), initial="1e-6")
    accounting = Input(
        _("How spending is counted"),
        _("For a new population, and for good. Each way keeps the same promise."),
        blank=_("Whichever lasts longest in usual use"),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        known = [
            (population.slug, f"{population.slug} (ε {amount(population.budget.remaining.epsilon)})")
            for population in ledger.known_populations()
        ]
        self.fields["population"].choices = [("", _("People who are in no other dataset")), *known]  # type: ignore[attr-defined]
        if self.data.get("about") == About.PUBLIC:
            for name in self.private:  # Hidden, so what was typed there before counts for nothing.
                self.fields[name].disabled = True

    @property
    def answers(self) -> list[tuple[Any, Any]]:
        return [(radio, _MEANINGS[radio.data["value"]]) for radio in self["about"]]

    @property
    def is_unfolded(self) -> bool:
        return bool(self.errors.keys() & {*self.general, *self.private})

    def clean(self) -> dict[str, Any]:
        sent = self.cleaned_data
        name = PureWindowsPath(sent["file"].name).stem[:200] if "file" in sent else ""
        return sent | {
            # Unanswered, it gets the most protection.
            "about": sent.get("about") or About.PEOPLE,
            "title": sent.get("title") or name,
            "slug": sent.get("slug") or actions.free_slug(name),
        }
