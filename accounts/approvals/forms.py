from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals.deputies import places_of
from accounts.approvals.kinds import Topic
from accounts.approvals.models import MOST_ADDED_APPROVERS
from accounts.organizations.models import Organization
from accounts.people.models import User
from gateway.roles import Role
from gateway.web.forms import DateInput


def _lines(label: Any, help_text: Any = "", *, required: bool = False) -> forms.CharField:
    box = forms.Textarea({"rows": 2})
    return forms.CharField(label=label, help_text=help_text, max_length=2000, required=required, widget=box)


class ReasonForm(forms.Form):
    reason = _lines(_("Reason"), _("Needed unless you approve. The requester sees it."))


class HandOverForm(forms.Form):
    reason = _lines(_("Reason"), required=True)


class NoteForm(forms.Form):
    note = _lines(_("Note on the changes"), _("Everyone who decides the request sees it."))


class ChainForm(forms.Form):
    subtype = forms.CharField(
        label=_("Only for this request type"),
        help_text=_("Leave it blank for all."),
        max_length=100,
        required=False,
    )
    from_grade = forms.ChoiceField(
        label=_("From this data grade up"),
        help_text=_("Data with no listing meets every grade."),
        required=False,
    )
    from_epsilon = forms.DecimalField(
        label=_("From this ε up"),
        help_text=_("Exact data, such as lookups and real rows, meets every threshold."),
        min_value=0,
        max_digits=12,
        decimal_places=6,
        required=False,
    )
    unit = forms.BooleanField(label=_("An approver of the applicant's unit"), required=False)
    organization = forms.BooleanField(label=_("An approver of the applicant's organization"), required=False)
    steward = forms.BooleanField(label=_("A data steward of the department"), required=False)
    security = forms.BooleanField(label=_("A security administrator of the department"), required=False)
    approvers = forms.TypedChoiceField(
        label=_("Further approvers of the department"),
        choices=[(count, str(count)) for count in range(MOST_ADDED_APPROVERS + 1)],
        coerce=int,
    )

    def __init__(self, *args: Any, topic: Topic, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["from_grade"].choices = [("", _("Any grade")), *topic.grades]  # type: ignore[attr-defined]
        has = {
            "subtype": topic.has_subtypes,
            "from_grade": bool(topic.grades),
            "from_epsilon": topic.has_epsilon,
        }
        self.fields = {name: field for name, field in self.fields.items() if has.get(name, True)}


class StandInForm(forms.Form):
    organization = forms.ChoiceField(label=_("For my decisions in"))
    deputy = forms.CharField(label=_("Stand-in's username"), max_length=40)
    starts_on = forms.DateField(label=_("First day"), widget=DateInput, initial=timezone.localdate)
    ends_on = forms.DateField(label=_("Last day"), widget=DateInput)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.places = {str(place.id): place for place in places_of(user)}
        own: dict[str, Any] = {"department": _("The department")} if Role.APPROVER in user.roles else {}
        self.offered = [*own.items(), *((id, place.name) for id, place in self.places.items())]
        self.fields["organization"].choices = self.offered  # type: ignore[attr-defined]

    def clean_organization(self) -> Organization | None:
        return self.places.get(self.cleaned_data["organization"])
