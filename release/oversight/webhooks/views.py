from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.approvals.models import Approval
from accounts.home.sections import Section
from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.web.access import LOGGED_IN, admit
from gateway.web.failures import stale_form
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on
from gateway.web.secrets import show_secret
from gateway.web.serializer_forms import Input, SerializerForm
from release.oversight.webhooks import actions, events
from release.oversight.webhooks.api import WebhookAddress
from release.oversight.webhooks.models import Delivery, Webhook
from release.oversight.webhooks.permissions import check_may_manage, visible_webhooks


class AddressForm(SerializerForm, serializer=WebhookAddress):
    partner = forms.ModelChoiceField(Partner.objects.none(), label=_("Partner system"), empty_label=None)
    url = Input(_("Receiving address"), _("The whole address, starting with https:// or http://."))

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["partner"].queryset = partners.managed_by(user)  # type: ignore[attr-defined]


def _listed(user: User) -> QuerySet[Webhook]:
    undelivered = Q(deliveries__attempts__gt=0) & ~Q(deliveries__state=Delivery.State.DELIVERED)
    counted = visible_webhooks(user).annotate(undelivered=Count("deliveries", filter=undelivered))
    return counted.order_by("-created_at")


def _show_secret(request: UserRequest, webhook: Webhook) -> HttpResponse:
    facts = {
        "id": str(webhook.id),
        "partner": webhook.partner.name,
        "url": webhook.url,
        "secret": webhook.secret,
    }
    return show_secret(request, "webhooks/secret.html", facts)


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    user = request.user
    context = {"webhooks": page(request, _listed(user)), "may_add": partners.managed_by(user).exists()}
    return render(request, "webhooks/index.html", context)


@admit(LOGGED_IN)
def new(request: UserRequest) -> HttpResponse:
    form = bind(request, AddressForm, user=request.user)
    if form.is_valid():
        with refusals_on(form):
            return _show_secret(request, actions.register(actor=request.user, **form.cleaned_data))
    intro = _("Nothing is sent to it until an administrator other than you allows it.")
    return form_page(request, form, title=_("Add a webhook address"), submit=_("Add"), intro=intro)


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    webhook = get_object_or_404(visible_webhooks(request.user), id=id)
    may_manage = passes(check_may_manage, request.user, webhook.partner)
    deliveries = page(request, webhook.deliveries.all())
    context = {
        "webhook": webhook,
        "approval": Approval.objects.get(target_id=id),
        "deliveries": deliveries,
        "rows": [(delivery, events.state_title(delivery)) for delivery in deliveries],
        "is_open": webhook.state in Webhook.OPEN,
        "may_manage": may_manage,
        "may_send": may_manage and webhook.state == Webhook.State.ACTIVE,
    }
    return render(request, "webhooks/detail.html", context)


class _Redelivery(forms.Form):
    redeliver = forms.UUIDField()


@admit(LOGGED_IN)
@require_POST
def change(request: UserRequest, id: UUID) -> HttpResponse:
    user, again = request.user, _Redelivery(request.POST)
    webhook = get_object_or_404(visible_webhooks(user), id=id)
    with refusals_flashed(request):
        if "secret" in request.POST:
            actions.replace_secret(actor=user, webhook=webhook)
            return _show_secret(request, webhook)
        if "remove" in request.POST:
            actions.remove(actor=user, webhook=webhook)
        elif "test" in request.POST:
            actions.send_test(actor=user, webhook=webhook)
        elif again.is_valid():
            delivery = get_object_or_404(webhook.deliveries, id=again.cleaned_data["redeliver"])
            actions.redeliver(actor=user, delivery=delivery)
        else:
            raise stale_form()
    return redirect("webhook", id)


def _home_section(user: User) -> dict[str, Any] | None:
    webhooks, may_add = _listed(user).filter(state__in=Webhook.OPEN)[:5], partners.managed_by(user).exists()
    return {"webhooks": webhooks, "may_add": may_add} if webhooks or may_add else None


SECTION = Section(75, "webhooks/section.html", _home_section)
