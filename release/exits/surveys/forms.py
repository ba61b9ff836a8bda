import json
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.partners.models import partner_choices
from gateway import identifiers
from gateway.lists import split_list
from gateway.translation import say
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.registries.models import CredentialType
from release.exits.surveys import wording
from release.exits.surveys.models import Survey
from release.exits.surveys.serializers import SurveyExtension, SurveyOpening, SurveyQuestion, SurveyTerms
from release.privacy.cost import plain
from release.privacy.local.distortion import LEAST, MOST
from release.privacy.local.questions import CARRIERS, MAX_LENGTH, MAX_TEXT, Kind, Question


def _short() -> forms.TextInput:
    return forms.TextInput({"class": "short"})


class MarginField(forms.FloatField):
    """Typed in percentage points, and cleaned to a share."""

    def __init__(self) -> None:
        super().__init__(
            label=_("Wanted margin, in percentage points"), min_value=0.1, max_value=50, initial=5
        )

    def clean(self, value: Any) -> float:
        return super().clean(value) / 100


class SurveyForm(SerializerForm, serializer=SurveyTerms):
    advanced = ("interactive", "distortion", "rounds", "allocation", "collector")

    title = Input(_("Title"))
    purpose = Input(_("Purpose"), _("Respondents read this before they decide to take part."), rows=3)
    audience = Input(_("Audience"))
    organization = Input(_("The organization's credit code"), _("If you ask the members of an organization."))
    credential = forms.ChoiceField(
        label=_("Credential"), required=False, help_text=_("If you ask the holders of a credential.")
    )
    expected_respondents = Input(_("Expected respondents"))
    wanted_margin = MarginField()
    epsilon = forms.CharField(label=_("ε of one response"), max_length=20, initial="2", widget=_short())
    stricter = forms.CharField(
        label=_("Stricter choices of ε"),
        max_length=60,
        required=False,
        initial="1",
        widget=_short(),
        help_text=_("Up to three, with commas between. Each respondent chooses before seeing the questions."),
    )
    public_results = Input(_("Show the results to everyone who is logged in, once a round closes"))
    interactive = Input(
        _("Ask a first group, and narrow the questions for the rest"),
        _("For an amount with loose bounds, or a long list of options. Each person answers once."),
    )
    distortion = forms.FloatField(
        label=_("Tolerated distortion, in percent"),
        required=False,
        min_value=100 * LEAST,
        max_value=100 * MOST,
        help_text=_(
            "How often a reported choice may be wrong, or how far a reported number may be off within its "
            "range. The least ε that gives this is used, up to the ε above."
        ),
    )
    rounds = Input(
        _("Rounds at most"), _("For a survey that is repeated. Every round costs its respondents ε again.")
    )
    allocation = Input(
        _("Sharing ε among questions"),
        choices=[("", _("Whichever is most accurate")), *wording.ALLOCATIONS.items()],
    )
    collector = forms.ChoiceField(
        label=_("Collecting system"),
        required=False,
        help_text=_("A partner system that asks people itself and sends randomized reports."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kinds = CredentialType.objects.filter(subject_type=identifiers.RESIDENT_ID)
        self.fields["credential"].choices = [("", "—"), *((kind.slug, str(kind)) for kind in kinds)]  # type: ignore[attr-defined]
        self.fields["collector"].choices = [("", "—"), *partner_choices()]  # type: ignore[attr-defined]

    def clean_stricter(self) -> list[str]:
        return split_list(self.cleaned_data["stricter"], spaces=True)

    def clean_distortion(self) -> float | None:
        percent: float | None = self.cleaned_data["distortion"]
        return percent and percent / 100

    @staticmethod
    def initial_of(survey: Survey) -> dict[str, Any]:
        same = ("title", "purpose", "audience", "expected_respondents", "public_results", "allocation")
        return {name: getattr(survey, name) for name in same} | {
            "organization": survey.organization and survey.organization.credit_code,
            "credential": survey.credential_type and survey.credential_type.slug,
            "collector": survey.collector and survey.collector.client_id,
            "wanted_margin": f"{100 * survey.wanted_margin:g}",
            "epsilon": plain(survey.epsilon),
            "stricter": ", ".join(survey.stricter),
            "rounds": survey.round_limit if survey.repeated else 1,
            "interactive": survey.interactive,
            "distortion": survey.distortion and f"{100 * survey.distortion:g}",
        }


class QuestionForm(SerializerForm, serializer=SurveyQuestion):
    """Keeps only the fields that its kind of question has."""

    advanced = ("protocol",)

    text = Input(_("Wording of the question"), max_length=MAX_TEXT)
    options = forms.CharField(
        label=_("Options to choose from"),
        widget=forms.Textarea({"rows": 5}),
        help_text=_("One on each line."),
    )
    most = Input(
        _("Most that one person may pick"), _("The smaller this is, the less noise each option gets.")
    )
    minimum = Input(_("Lowest value"), required=True)
    maximum = Input(_("Highest value"), _("Noise grows with the range."), required=True)
    length = Input(
        _("Most characters"),
        _("Only answers that thousands of people share can be found."),
        min_value=1,
        max_value=MAX_LENGTH,
        initial=4,
        required=True,
    )
    protocol = Input(_("Protocol"))

    def __init__(self, *args: Any, kind: Kind, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        blank, options = Question(kind, ""), self.fields["options"]
        has = {"options": kind is not Kind.YES_NO, "most": blank.has_picks, "length": kind is Kind.TEXT}
        has |= {"minimum": blank.has_bounds, "maximum": blank.has_bounds}
        self.fields = {name: field for name, field in self.fields.items() if has.get(name, True)}
        if kind is Kind.NUMBER:
            options.required, options.label = False, _("Items, if each takes a number")
        if kind is Kind.TEXT:
            options.required, options.label = False, _("Answers to count even if they are rare")
        self.fields["protocol"].choices = [  # type: ignore[attr-defined]
            ("", _("Whichever is most accurate")),
            *((carrier.NAME, say(carrier.TITLE)) for carrier in CARRIERS[kind]),
        ]

    def clean_options(self) -> list[str]:
        return [line for line in self.cleaned_data["options"].splitlines() if line.strip()]


class OpeningForm(SerializerForm, serializer=SurveyOpening):
    closes_on = Input(_("Last day for responses"))
    accept_poor = Input(_("Open it although noise will drown the answers"))


class ExtensionForm(SerializerForm, serializer=SurveyExtension):
    closes_on = Input(_("Last day for responses"))


class MarginForm(forms.Form):
    margin = MarginField()


class ReportForm(forms.Form):
    round = forms.IntegerField()
    report = forms.CharField(max_length=50_000)

    def clean_report(self) -> Any:
        try:
            return json.loads(self.cleaned_data["report"])
        except (ValueError, RecursionError):
            raise forms.ValidationError("malformed") from None
