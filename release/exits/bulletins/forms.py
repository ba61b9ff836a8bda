"""Starting a bulletin, and the terms on which it is asked for."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from accounts.approvals.forms import NoteForm
from accounts.people.models import User
from gateway.web.serializer_forms import Input, SerializerForm
from release.access.grants.permissions import budgets_for
from release.data.datasets.forms import amount_field
from release.data.datasets.models import Dataset
from release.exits.bulletins import actions
from release.exits.bulletins.drafts import USUAL_COST, Draft
from release.exits.bulletins.quotes import OFFICIAL, PRIVATE, schemas_for
from release.exits.publications.api import ReleaseRequest
from release.exits.publications.models import Publication
from release.exits.series.models import Pace
from release.ledger import actions as ledger
from release.privacy.bulletins import pivots, proposals
from release.privacy.cost import Cost
from release.privacy.official.problem import Settings

WEIGHTS = {0.25: _("Minor"), 1.0: _("Usual"), 4.0: _("Important"), 16.0: _("Most important")}
_RULES = ("min_units", "percent")


def _kind() -> forms.ChoiceField:
    kinds = {
        PRIVATE: _(
            "Approximate figures: each has a small random error, which protects those counted. They "
            "spend budget, and suit thousands of people."
        ),
        OFFICIAL: _(
            "Official tables: exact figures, with the cells that would expose a unit hidden. It suits a few "
            "hundred firms, and needs two approvers."
        ),
    }
    return forms.ChoiceField(label=_("Protection"), choices=kinds, initial=PRIVATE, widget=forms.RadioSelect)


class StartForm(forms.Form):
    template = forms.ChoiceField(
        label=_("Start from"),
        choices={
            "yearly": _(
                "The yearly bulletin: up to 20 tables of counts and amounts, with shares and growth."
            ),
            "ready": _(
                "All tables of up to three columns. With approximate figures, questions that those answer "
                "are then free."
            ),
            "blank": _("No tables: add your own, by picking rows and columns or from SQL."),
        },
        initial="yearly",
        widget=forms.RadioSelect,
    )
    columns = forms.MultipleChoiceField(
        label=_("Columns"), required=False, widget=forms.CheckboxSelectMultiple
    )
    method = _kind()

    def __init__(self, *args: Any, actor: User, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actor, self.dataset = actor, dataset
        offered = pivots.offered(dataset.slug, schemas_for(actor, dataset)).values()
        self.fields["columns"].choices = [(each.name, each.label) for each in offered if pivots.is_axis(each)]  # type: ignore[attr-defined]

    def clean_columns(self) -> list[str]:
        chosen, most = self.cleaned_data["columns"], proposals.MAX_READY_COLUMNS
        if self.cleaned_data.get("template") == "ready" and not 0 < len(chosen) <= most:
            raise forms.ValidationError(gettext("Tick from 1 to %(limit)s columns.") % {"limit": most})
        return chosen

    def draft(self) -> Draft:
        """At the usual cost, or at what is left of the budget."""
        sent, left = self.cleaned_data, ledger.available(budgets_for(self.dataset, None))
        columns = sent["columns"] if sent["template"] == "ready" else ()
        options = actions.propose(actor=self.actor, dataset=self.dataset, columns=columns)
        options |= {"language": get_language()} | ({"tables": []} if sent["template"] == "blank" else {})
        epsilon = min(USUAL_COST.epsilon, left.epsilon) or USUAL_COST.epsilon
        cost = Cost(epsilon, min(USUAL_COST.delta, left.delta))
        return Draft(self.dataset.slug, sent["method"], options, **cost.to_json())


class RequestForm(SerializerForm, serializer=ReleaseRequest):
    """All of a draft but the tables themselves."""

    title = forms.CharField(
        label=_("Bulletin's title"), help_text=_("{year} stands for the reference year."), max_length=100
    )
    year = forms.IntegerField(label=_("Reference year"), min_value=1900, max_value=2200, required=False)
    method = _kind()
    purpose = Input(_("Purpose"), _("What the data will be used for."))
    notes = forms.CharField(
        label=_("Notes for the reader"), max_length=5000, required=False, widget=forms.Textarea({"rows": 3})
    )
    pace = forms.ChoiceField(
        label=_("Repeat for each new version"),
        help_text=_("A standing publication spends as much again for every edition."),
        choices=[("", _("No, release once")), *reversed(Pace.choices)],
        required=False,
    )
    epsilon = amount_field(
        _("Privacy cost ε"),
        help_text=_(
            "A larger ε gives more accurate data, protects people less, and uses more of the budget."
        ),
    )
    delta = amount_field(_("Privacy cost δ"))
    min_units = forms.IntegerField(label=_("Hide a cell with fewer units than"), min_value=1, max_value=100)
    percent = forms.IntegerField(
        label=_("Hide a cell whose largest unit could be told within this percentage"),
        min_value=1,
        max_value=100,
    )

    def __init__(self, data: QueryDict, *, draft: Draft, amended: Publication | None, step: str) -> None:
        """Whatever `data` leaves out stays as it is in the draft."""
        weights = {f"w{place}": float(table.get("weight", 1)) for place, table in enumerate(draft.tables)}
        before = vars(Settings()) | draft.options.get("official", {}) | draft.options | vars(draft) | weights
        super().__init__(before | data.dict())
        self.draft, self.amended = draft, amended
        self.is_sent = self.fields["purpose"].required = step == "send"
        for place, (name, weight) in enumerate(weights.items()):
            self.fields[name] = forms.TypedChoiceField(
                label=gettext("Weight of table %(number)s") % {"number": place + 1},
                choices=sorted(({weight: f"× {weight:g}"} | WEIGHTS).items()),
                coerce=float,
                # The accuracies around it are swapped while it is in use.
                widget=forms.Select({"hx-preserve": True}),
            )
        if amended:
            self.fields["method"].disabled, self.initial["method"] = True, draft.method
            self.fields.update(NoteForm().fields)

    def clean(self) -> None:
        if self.is_sent and not self.draft.tables:
            raise forms.ValidationError(gettext("Add at least one table."))

    @property
    def has_wrong_terms(self) -> bool:
        return bool(self.errors.keys() - {"purpose", "note"})

    @property
    def is_unfolded(self) -> bool:
        return bool(self.draft.pace or self.errors.keys() & {"epsilon", "delta", "pace", "notes", *_RULES})

    def take(self) -> None:
        """Puts what was sent into the draft."""
        sent, draft = self.cleaned_data, self.draft
        is_official = sent["method"] == OFFICIAL
        draft.method, draft.epsilon, draft.delta = sent["method"], sent["epsilon"], sent["delta"]
        draft.purpose, draft.pace = (
            sent.get("purpose", ""),
            "" if is_official or self.amended else sent["pace"],
        )
        rules = draft.options.get("official", {}) | {name: sent[name] for name in _RULES}
        draft.options = (
            draft.options
            | {name: sent[name] for name in ("title", "year", "notes")}
            | {
                "tables": [table | {"weight": sent[f"w{place}"]} for place, table in enumerate(draft.tables)],
                "official": rules if is_official else {},
            }
        )
