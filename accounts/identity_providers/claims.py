"""From a provider's answer, under its own field names, to the person whom it vouches for."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from accounts.identity_providers import paths
from accounts.identity_providers.models import Provider
from accounts.identity_providers.transport import ProviderFault, without_numbers
from gateway import identifiers, keys
from gateway.errors import Invalid
from gateway.messages import Message

_STANDARD_SUBJECT = {Provider.Protocol.OIDC.value: "sub", Provider.Protocol.CAS.value: "user"}


@dataclass(frozen=True, repr=False)
class Vouched:
    provider: Provider
    subject: str
    name: str
    id_number: str
    phone: str = ""
    # These three are for a legal person's account, at which the person above has logged in.
    credit_code: str = ""
    organization_name: str = ""
    is_representative: bool = False

    @property
    def id_index(self) -> str:
        return keys.index(identifiers.RESIDENT_ID, self.id_number)

    @property
    def id_forms(self) -> tuple[str, ...]:
        return keys.forms_of(identifiers.RESIDENT_ID, self.id_number)

    @property
    def _subject_forms(self) -> tuple[str, ...]:
        """Providers number persons and legal persons apart, so subjects can clash."""
        return keys.forms_of("provider subject", json.dumps([self.credit_code, self.subject]))

    @property
    def key(self) -> dict[str, str]:
        """What its binding is stored under."""
        subject_index = self._subject_forms[0]
        return {"issuer": self.provider.issuer, "subject_index": subject_index, "id_index": self.id_index}

    @property
    def search(self) -> dict[str, Any]:
        """What finds its binding."""
        forms = {"subject_index__in": self._subject_forms, "id_index__in": self.id_forms}
        return {"issuer": self.provider.issuer, **forms}


def _fault(code: str, message: Message, answer: Any) -> ProviderFault:
    names = without_numbers(", ".join(islice(paths.names(answer), 80)))
    return ProviderFault(
        code, message, details=[Message("Its answer had the fields: %(names)s", names=names)]
    )


def _needed(answer: Any, path: str, limit: int) -> str:
    if not 0 < len(value := paths.read(answer, path)) <= limit:
        message = Message(
            "The identity provider sent no single value of up to %(limit)s characters in %(field)s.",
            limit=limit,
            field=path,
        )
        raise _fault("field_missing", message, answer)
    return value


def _number(answer: Any, path: str, normalize: Callable[[str], str]) -> str:
    try:
        return normalize(_needed(answer, path, identifiers.MAX_LENGTH))
    except Invalid as refusal:
        message = Message(
            "The identity provider's %(field)s is masked or not valid. %(why)s",
            field=path,
            why=refusal.message,
        )
        raise _fault("field_invalid", message, answer) from None


def _legal_person(provider: Provider, answer: Any, id_number: str) -> dict[str, Any]:
    if provider.legal_when:
        is_legal = paths.holds(answer, provider.legal_when)
    else:
        is_legal = bool(paths.read(answer, provider.credit_code_field))
    if not is_legal:
        return {}
    try:
        is_representative = not provider.representative_field or id_number == identifiers.resident_id(
            paths.read(answer, provider.representative_field)
        )
    except Invalid:
        # Such as a representative who has only a passport, and so is not this person.
        is_representative = False
    return {
        "credit_code": _number(answer, provider.credit_code_field, identifiers.credit_code),
        "organization_name": _needed(answer, provider.organization_field, 120),
        "is_representative": is_representative,
    }


def vouched_by(provider: Provider, answer: dict[str, Any]) -> Vouched:
    subject = _needed(answer, provider.subject_field or _STANDARD_SUBJECT[provider.protocol], 255)
    if provider.verified_when and not paths.holds(answer, provider.verified_when):
        message = Message("The identity provider has not verified your real name. Do that there first.")
        raise _fault("real_name_unverified", message, answer)
    id_number = _number(answer, provider.id_number_field, identifiers.resident_id)
    phone = re.sub(r"[ ()-]", "", paths.read(answer, provider.phone_field))
    return Vouched(
        provider=provider,
        subject=subject,
        name=_needed(answer, provider.name_field, 60),
        id_number=id_number,
        # It is often masked, and nothing rests on it.
        phone=phone if re.fullmatch(r"\+?[0-9]{7,15}", phone) else "",
        **_legal_person(provider, answer, id_number),
    )
