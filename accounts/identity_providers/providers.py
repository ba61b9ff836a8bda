"""Setting up a provider. Whoever controls one can become anybody, so it takes two administrators."""

import re
import uuid
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.identity_providers import paths, transport
from accounts.identity_providers.models import Binding, Provider
from accounts.identity_providers.protocols.oauth2 import RENAMABLE
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid, Refusal
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow, refusing_duplicates

State = Provider.State
WORKFLOW = Workflow(
    "identity.provider_",
    {
        "confirmed": Transition([State.PROPOSED], State.ACTIVE),
        "rejected": Transition([State.PROPOSED], State.REJECTED, logged=False),
        "replaced": Transition(Provider.OPEN, State.ENDED, logged=False),
        "ended": Transition(
            Provider.OPEN, State.ENDED, Message("This set-up is neither in force nor proposed.")
        ),
    },
    about=lambda provider: (provider, {"slug": provider.slug}),
)
_NAMES = ("title", "slug", "issuer")
_CLIENT = ("client_id", "client_secret", "scope")
_PERSON = ("name_field", "id_number_field", "phone_field", "verified_when")
_LEGAL = ("credit_code_field", "organization_field", "legal_when", "representative_field")
_ADDRESSES = ("login_url", "token_url", "profile_url")
_QUIRKS = ("token_request", "profile_request", "renamed", "token_field", "success_when")
# For each protocol: the terms that are usually set, and those that seldom are.
TERMS = {
    "oidc": ((*_NAMES, *_CLIENT, *_PERSON, *_LEGAL), (*_ADDRESSES, "keys_url", "token_request")),
    "oauth2": ((*_NAMES, *_CLIENT, *_ADDRESSES, "subject_field", *_PERSON, *_LEGAL), _QUIRKS),
    "cas": ((*_NAMES, *_PERSON, *_LEGAL), ("login_url", "token_url", "subject_field")),
}
ALL_TERMS = list(dict.fromkeys(name for usual, rare in TERMS.values() for name in (*usual, *rare)))
NEEDED = {
    "oidc": ("client_id", "client_secret"),
    "oauth2": ("client_id", "client_secret", "login_url", "token_url", "subject_field"),
    "cas": (),
}
_RENAME = rf"({'|'.join(RENAMABLE)}) *= *[\w.-]+"


def terms_of(protocol: str) -> tuple[str, ...]:
    usual, rare = TERMS[protocol]
    return usual + rare


def in_force() -> QuerySet[Provider]:
    return Provider.objects.filter(state=State.ACTIVE).order_by("title")


def listed() -> QuerySet[Provider]:
    return Provider.objects.order_by("-created_at")


def _complaint(provider: Provider, name: str) -> Message | None:
    value = getattr(provider, name)
    if name not in terms_of(provider.protocol):
        is_set = value != getattr(Provider(), name)
        return Message("This protocol does not use this setting.") if is_set else None
    if not value:
        return Message("This protocol needs this setting.") if name in NEEDED[provider.protocol] else None
    if (name == "issuer" or name.endswith("_url")) and not transport.is_usable(value):
        return Message("Give a whole https address in ASCII, with no user name or # part.")
    if name.endswith("_field") and not paths.PATHS.fullmatch(value):
        return Message("Give a field's name or path, such as data.user.name, with | between alternatives.")
    if name.endswith("_when") and not paths.CONDITION.fullmatch(value):
        return Message("Give a field, an equals sign and its accepted values, such as data.level=3,4.")
    if name == "renamed" and not re.fullmatch(rf"{_RENAME}( *, *{_RENAME})*", value, re.ASCII):
        return Message(
            "Give pairs such as client_id=appId. These can be renamed: %(names)s.", names=", ".join(RENAMABLE)
        )
    return None


def _check(provider: Provider) -> None:
    def invalid(field: str, message: Message) -> Invalid:
        return Invalid("invalid_provider", message, field=field)

    for name in ALL_TERMS:
        if complaint := _complaint(provider, name):
            raise invalid(name, complaint)
    if provider.subject_field and provider.subject_field in (provider.name_field, provider.phone_field):
        raise invalid("subject_field", Message("A name or a phone number does not identify an account."))
    if not any(getattr(provider, name) for name in _LEGAL):
        return
    for name in ("credit_code_field", "organization_field"):
        if not getattr(provider, name):
            raise invalid(name, Message("Legal persons need the fields of both credit code and name."))
    if not (provider.legal_when or provider.representative_field):
        message = Message(
            "Give this or the legal representative's field. Otherwise an employee whose details name "
            "their employer would be taken to speak for it."
        )
        raise invalid("legal_when", message)


def _close(actor: User, provider: Provider, step: str) -> None:
    approvals.withdraw(provider)
    provider.client_secret = ""
    WORKFLOW.take(actor, provider, step)


def _lock_open(slug: str) -> list[Provider]:
    """The proposal first, as a decision on it does."""
    return list(
        Provider.objects.select_for_update().filter(slug=slug, state__in=Provider.OPEN).order_by("-state")
    )


def _secret_goes_to(provider: Provider) -> tuple[str, ...]:
    return provider.protocol, provider.issuer, provider.token_url, provider.client_id


@transaction.atomic
def propose(*, actor: User, **terms: Any) -> Provider:
    """It replaces any proposal under its slug. What is in force stays so until this is confirmed.

    A blank secret keeps the present one, unless it would then be sent somewhere else.
    """
    require_role(actor, Role.ADMIN)
    provider = Provider(**terms)
    for earlier in _lock_open(provider.slug):
        if not provider.client_secret and _secret_goes_to(earlier) == _secret_goes_to(provider):
            provider.client_secret = earlier.client_secret
        if earlier.state == State.PROPOSED:
            _close(actor, earlier, "replaced")
    _check(provider)
    message = Message("Another proposal has just been made. Read it first.")
    with refusing_duplicates(Conflict("proposed_meanwhile", message)):
        provider.save()
    approvals.submit(PROVIDER, provider, requester=actor, summary=provider.title)
    log.record(actor, "identity.provider_proposed", provider, slug=provider.slug, issuer=provider.issuer)
    return provider


@transaction.atomic
def end(*, actor: User, provider: Provider) -> None:
    """Stopping needs no second person. In case it was taken over, all who are bound to it are logged out."""
    require_role(actor, Role.ADMIN, Role.SECURITY)
    WORKFLOW.begin(provider, "ended")
    if provider.state == State.ACTIVE:
        User.objects.filter(bindings__issuer=provider.issuer).update(stamp=uuid.uuid4())
    _close(actor, provider, "ended")


@transaction.atomic
def note_failure(provider: Provider, refusal: Refusal) -> None:
    log.record(None, "identity.login_failed", provider, code=refusal.code)
    if isinstance(refusal, transport.ProviderFault):
        problem = {"last_problem": refusal.to_json(), "last_problem_at": timezone.now()}
        Provider.objects.filter(id=provider.id).update(**problem)


def _confirm(actor: User, provider: Provider) -> None:
    for earlier in in_force().select_for_update().filter(slug=provider.slug):
        _close(actor, earlier, "replaced")
    WORKFLOW.take(actor, provider, "confirmed")


def _label(name: str) -> Any:
    return _("Client secret") if name == "client_secret" else Provider._meta.get_field(name).verbose_name  # type: ignore[union-attr]


def facts(provider: Provider, literal: Callable[[str], str] = str) -> Facts:
    """Never the secret. `literal` marks what is spelt for the provider's program rather than for a reader."""
    found: Facts = [(_("Callback address"), literal(provider.callback_url))]
    for name in ("protocol", *terms_of(provider.protocol)):
        display = getattr(provider, f"get_{name}_display", None)
        if name != "client_secret" and (value := display() if display else getattr(provider, name)):
            found.append((_label(name), value if display or name == "title" else literal(value)))
    if not provider.verified_when:
        found.append(
            (_label("verified_when"), _("Always: every account at this provider counts as verified."))
        )
    return found


def _facts_to_confirm(provider: Provider) -> Facts:
    found: Facts = []
    if provider.state == State.PROPOSED and (present := in_force().filter(slug=provider.slug).first()):
        changed = [
            name for name in ("protocol", *ALL_TERMS) if getattr(present, name) != getattr(provider, name)
        ]
        found.append(
            (_("Differs from the set-up in force in"), " · ".join(str(_label(name)) for name in changed))
        )
    bound = Binding.objects.filter(issuer=provider.issuer).count()
    return [*found, *facts(provider), (_("Bindings that it can log in to"), str(bound))]


PROVIDER = Kind(
    name="identity_provider",
    title=_("Confirm an identity provider"),
    advice=_(
        "Whoever controls these addresses can log in as any person or legal person. Check each address and "
        "field against the provider's own documents, and that people cannot edit those fields themselves."
    ),
    role=Role.SECURITY,
    model=Provider,
    facts=_facts_to_confirm,
    keeps_facts=True,
    approve=_confirm,
    reject=lambda actor, provider, reason: _close(actor, provider, "rejected"),
)
