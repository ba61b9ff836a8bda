from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals.deputies import places_of
from accounts.approvals.kinds import Topic
from accounts.approvals.models import MOST_ADDED_APPROVERS
from accounts.approvals.serializers import ChainTerms, Reason, RequestChange, StandInTerms
from accounts.organizations.models import Organization
from accounts.people.models import User
from gateway.roles import Role
from gateway.web.serializer_forms import Input, SerializerForm


class ReasonForm(SerializerForm, serializer=Reason):
    reason = Input(_("Reason"), _("Needed unless you approve. The requester sees it."), rows=2)


class HandOverForm(SerializerForm, serializer=Reason):
    reason = Input(_("Reason"), rows=2, required=True)


class NoteForm(SerializerForm, serializer=RequestChange):
    note = Input(_("Note on the changes"), _("Everyone who decides the request sees it."), rows=2)


class ChainForm(SerializerForm, serializer=ChainTerms):
    subtype = Input(_("Only for this request type"), _("Leave it blank for all."))
    from_grade = forms.ChoiceField(
        label=_("From this data grade up"),
        help_text=_("Data with no listing meets every grade."),
        required=False,
    )
    from_epsilon = Input(
        _("From this ε up"), _("Exact data, such as lookups and real rows, meets every threshold.")
    )
    unit = Input(_("An approver of the applicant's unit"))
    organization = Input(_("An approver of the applicant's organization"))
    steward = Input(_("A data steward of the department"))
    security = Input(_("A security administrator of the department"))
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


class StandInForm(SerializerForm, serializer=StandInTerms):
    organization = forms.ChoiceField(label=_("For my decisions in"))
    deputy = Input(_("Stand-in's username"))
    starts_on = Input(_("First day"), initial=timezone.localdate)
    ends_on = Input(_("Last day"))

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.places = {str(place.id): place for place in places_of(user)}
        own: dict[str, Any] = {"department": _("The department")} if Role.APPROVER in user.roles else {}
        self.offered = [*own.items(), *((id, place.name) for id, place in self.places.items())]
        self.fields["organization"].choices = self.offered  # type: ignore[attr-defined]

    def clean_organization(self) -> Organization | None:
        return self.places.get(self.cleaned_data["organization"])
