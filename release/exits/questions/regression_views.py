"""The page that checks a regression. It is quoted first, unless it is a repeat."""

import math
from typing import Any
from uuid import UUID

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.errors import why_not
from gateway.translation import say
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import page, refusals_on
from release.access.grants.scope import offered
from release.data.datasets.forms import amount_field
from release.data.datasets.permissions import dataset_named
from release.exits.publications.filter_fields import FilterFields
from release.exits.publications.models import Publication
from release.exits.queries import actions, regression_quotes, regression_results
from release.exits.queries.regression_results import VERDICTS, Checked
from release.ledger.refusal_log import noting_refusal
from release.privacy.advisor import guessing
from release.privacy.cost import plain
from release.privacy.regression import formula
from release.privacy.regression.findings import Verdict
from release.privacy.regression.terms import name_of
from release.tables import figures
from release.tables.schema import Kind, Schema

_TONES = {Verdict.HOLDS: "good", Verdict.DOES_NOT_HOLD: "fair", Verdict.REVERSED: "poor"}
_CODE = {"rows": 2, "spellcheck": "false", "autocapitalize": "off"}


def _named(release: Publication) -> str:
    day = timezone.localdate(release.published_at or release.created_at)
    return f"{say(release.method.title)} · ε {plain(release.epsilon)} · {day} · {release.id.hex[:8]}"


class RegressionForm(forms.Form):
    advanced = ("coefficients", "model", "delta")

    formula = forms.CharField(
        label=_("Formula"),
        help_text=_("The outcome, then ~, then the predictors with + between them."),
        max_length=formula.MAX_LENGTH,
        widget=forms.Textarea(_CODE),
    )
    publication = forms.TypedChoiceField(
        label=_("The release that you explored"),
        help_text=_("Your findings are fitted to its rows, and compared with the true rows."),
        coerce=UUID,
        required=False,
    )
    epsilon = amount_field(_("Privacy cost ε"), initial="1")
    coefficients = forms.CharField(
        label=_("Your own coefficients"),
        help_text=_(
            "One to a line, such as age = 0.3 or sex[Male] = -2. A coefficient of 0 says “no effect”."
        ),
        max_length=10_000,
        required=False,
        widget=forms.Textarea(_CODE),
    )
    model = forms.ChoiceField(
        label=_("Kind of regression"),
        help_text=_("Logistic if the outcome has two values, and otherwise linear."),
        choices=[("", "—"), ("linear", _("Linear")), ("logistic", _("Logistic"))],
        required=False,
    )
    delta = amount_field(_("Privacy cost δ"), initial="0")

    def __init__(self, *args: Any, schema: Schema, releases: list[Publication], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["publication"].choices = [("", "—"), *((each.id, _named(each)) for each in releases)]  # type: ignore[attr-defined]
        self.fields["formula"].widget.attrs["placeholder"] = _example(schema)
        self.filter = FilterFields(schema.attributes)
        self.fields.update(self.filter.fields)
        self.conditions = list(self.filter.fields)

    @property
    def asked(self) -> dict[str, Any]:
        sent = self.cleaned_data
        return {name: sent[name] for name in self.declared_fields} | {"where": self.filter.where(sent)}


def _example(schema: Schema) -> str:
    amounts = [each for each in schema.attributes if each.kind in (Kind.NUMBER, Kind.INTEGER)]
    outcome = amounts[-1:]
    others = [each.label for each in schema.attributes if each not in outcome]
    return f"{outcome[0].label} ~ {' + '.join(others[:2])}" if outcome and others else "y ~ a + b"


@admit(LOGGED_IN)
def ask(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    offer = offered(user, dataset)
    # An answer's page hands its formula over in a form, since constants do not belong in an address.
    sent = request.POST if request.method == "POST" and "start" not in request.POST else None
    initial = {"formula": request.POST.get("start"), "publication": request.GET.get("publication")}
    releases = regression_quotes.explorable(user, dataset)
    form = RegressionForm(sent, initial=initial, schema=offer.schema, releases=releases)
    form.filter.start_within(offer.start)
    earlier = actions.visible_regressions(user).filter(answer__version__dataset=dataset)
    context: dict[str, Any] = {"dataset": dataset, "form": form, "columns": offer.schema.attributes}
    if form.is_valid():
        with refusals_on(form), noting_refusal(user):
            quote = regression_quotes.quote(actor=user, dataset=dataset, **form.asked)
            # Only what has been quoted, unchanged, can be paid for.
            if quote.is_free or request.POST.get("quoted") == quote.question:
                return redirect("regression", actions.submit(actor=user, quote=quote).id)
            context |= {
                "quote": quote,
                "terms": [name_of(column, titled=True) for column in quote.plan.model.columns[1:]],
                "meaning": guessing(quote.cost),
                "obstacle": why_not(quote.check_affordable),
            }
    context["page"] = page(request, earlier.defer("answer__tables"))
    return render(request, "questions/regress.html", context)


def _checked(request: UserRequest, id: UUID) -> Checked:
    inquiry = get_object_or_404(actions.visible_regressions(request.user), id=id)
    return actions.read_regression(actor=request.user, inquiry=inquiry)


def _cell(found: dict[str, Any] | None) -> dict[str, str]:
    """Each coefficient has a scale of its own, and so its own decimal places."""
    if not found or found["value"] is None:
        return {"text": "—"}
    if found["low"] is None:
        return {"text": f"{found['value']:g}"}
    places = max(0, 1 - math.floor(math.log10((found["high"] - found["low"]) / 2 or 1)))
    value, low, high = (figures.text(found[end], places) for end in ("value", "low", "high"))
    return {"text": value, "interval": f"{low} ~ {high}"}


@admit(LOGGED_IN)
def answer(request: UserRequest, id: UUID) -> HttpResponse:
    checked = _checked(request, id)
    lines = [
        row
        | {"true": _cell(row), "own": _cell(row["finding"])}
        | {"word": VERDICTS.get(row["verdict"]), "tone": _TONES.get(row["verdict"], "quiet")}
        for row in checked.coefficients
    ]
    has_findings = any(row["finding"] for row in lines)
    context = {"checked": checked, "dataset": checked.version.dataset, "has_findings": has_findings}
    return render(request, "questions/regression.html", context | {"lines": [*lines[1:], lines[0]]})


@admit(LOGGED_IN)
def download(request: UserRequest, id: UUID, format: str) -> HttpResponse:
    if format not in regression_results.FORMATS:
        raise Http404
    return attachment(*regression_results.download(_checked(request, id), format))
