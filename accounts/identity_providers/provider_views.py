"""The administrators' pages for identity providers."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.approvals.models import Approval
from accounts.identity_providers import providers
from accounts.identity_providers.forms import ProviderForm
from accounts.identity_providers.models import Provider
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, page, refusals_on, succeeded


@admit(Role.ADMIN, Role.SECURITY)
def index(request: UserRequest) -> HttpResponse:
    context = {"providers": page(request, providers.listed()), "protocols": Provider.Protocol.choices}
    return render(request, "identity_providers/providers.html", context)


@admit(Role.ADMIN, Role.SECURITY)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    provider = get_object_or_404(Provider, id=id)
    context = {
        "provider": provider,
        "facts": providers.facts(provider, lambda text: format_html("<code>{}</code>", text)),
        "approval": Approval.objects.filter(target_id=provider.id).first(),
        "problem": stored_problem(provider.last_problem),
    }
    return render(request, "identity_providers/provider.html", context)


def _propose(request: UserRequest, protocol: str, earlier: Provider | None) -> HttpResponse:
    kept = [name for name in providers.terms_of(protocol) if earlier and name != "client_secret"]
    initial = {name: getattr(earlier, name) for name in kept}
    form = bind(request, ProviderForm, protocol=protocol, is_change=bool(earlier), initial=initial)
    taken = Provider.objects.filter(state__in=Provider.OPEN)
    if form.is_valid() and not earlier and taken.filter(slug=form.cleaned_data["slug"]).exists():
        form.add_error("slug", _("Another provider has this short name."))
    if form.is_valid():
        with refusals_on(form):
            provider = providers.propose(actor=request.user, protocol=protocol, **form.cleaned_data)
            return redirect("identity_provider", provider.id)
    title = _("Set up an identity provider by %(protocol)s") % {"protocol": Provider.Protocol(protocol).label}
    intro = _("It takes effect once a security administrator confirms it.")
    return form_page(request, form, title=title, submit=_("Send for confirmation"), intro=intro)


@admit(Role.ADMIN)
def new(request: UserRequest, protocol: str) -> HttpResponse:
    if protocol not in Provider.Protocol.values:
        raise Http404
    return _propose(request, protocol, None)


@admit(Role.ADMIN)
def change(request: UserRequest, id: UUID) -> HttpResponse:
    earlier = get_object_or_404(Provider, id=id)
    return _propose(request, earlier.protocol, earlier)


@admit(Role.ADMIN, Role.SECURITY)
@require_POST
def end(request: UserRequest, id: UUID) -> HttpResponse:
    providers.end(actor=request.user, provider=get_object_or_404(Provider, id=id))
    return succeeded(request, _("Done."), "identity_provider", id)
