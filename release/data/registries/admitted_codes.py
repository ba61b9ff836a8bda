"""Credit codes that were issued with a wrong check character. An admitted one is valid everywhere."""

from contextlib import suppress
from time import monotonic

from django.conf import settings
from django.db import DatabaseError, transaction

from accounts.people.models import User
from gateway import identifiers, keys
from gateway.audit import log
from gateway.errors import Conflict, Invalid, blaming, passes
from gateway.messages import Message
from gateway.roles import Role, require_role
from release.data.registries import records
from release.data.registries.models import Admission, CredentialType

# Too short for a person to notice, and long enough that a column of bad codes is not a query for each.
LEASE_SECONDS = 0.1
MAX_EVIDENCE = 500
_known: tuple[frozenset[str], float] = (frozenset(), 0)


def refresh() -> frozenset[str]:
    global _known
    _known = frozenset(Admission.objects.values_list("code", flat=True)), monotonic() + LEASE_SECONDS
    return _known[0]


def codes() -> frozenset[str]:
    """Read only for a code that fails its check."""
    known, until = _known
    if monotonic() >= until and keys.follows_database and settings.KEY_FILE.exists():
        # `shuzha trial` and its like work with no database.
        with suppress(DatabaseError):
            return refresh()
    return known


def admit(*, actor: User, code: str, evidence: str) -> Admission:
    require_role(actor, Role.STEWARD)
    with blaming("code"):
        code = identifiers.unchecked_credit_code(code)
    if identifiers.check_character_fits(code):
        raise Invalid("already_valid", Message("This credit code is valid as it is."), field="code")
    # It would be stored in clear, and the firm's administrators would speak for that person.
    if passes(identifiers.resident_id, code):
        raise Invalid("invalid_identifier", Message("This is a person's ID number."), field="code")
    if not evidence.strip():
        raise Invalid("reason_required", Message("Say what shows that it was issued so."), field="evidence")
    with transaction.atomic():
        admission, is_new = Admission.objects.get_or_create(
            code=code, defaults={"evidence": evidence, "author": actor}
        )
        if not is_new:
            raise Conflict("already_admitted", Message("This code has been admitted already."), field="code")
        log.record(actor, "registry.code_admitted", admission, subject=keys.subject_token(code))
    refresh()
    return admission


def withdraw(*, actor: User, admission: Admission) -> None:
    require_role(actor, Role.STEWARD)
    with transaction.atomic():
        for kind in CredentialType.objects.filter(subject_type=identifiers.USCC):
            if records.held_by(kind, admission.code).exists():
                message = Message(
                    "The registry “%(title)s” has a record under this code. Correct or remove that first.",
                    title=str(kind),
                )
                raise Conflict("code_in_use", message)
        log.record(actor, "registry.code_withdrawn", admission, subject=keys.subject_token(admission.code))
        admission.delete()
    refresh()
