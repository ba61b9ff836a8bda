"""Time-based codes (RFC 6238) and recovery codes. Each works once."""

import re
import secrets
import unicodedata

import pyotp
from django.utils import timezone
from pyotp.utils import strings_equal

from accounts.factors.models import Factor, RecoveryCode
from gateway import keys
from gateway.audit import log

RECOVERY_CODES = 10
# No characters that look alike on paper. Ten of these make 49 bits.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def _plain(typed: str) -> str:
    return re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", typed)).lower()


def step_of(secret: str, typed: str) -> int | None:
    """The time step whose code this is. A clock may be one step out either way."""
    totp = pyotp.TOTP(secret)
    now = totp.timecode(timezone.now())
    steps = (now + 1, now, now - 1)
    return next((step for step in steps if strings_equal(totp.generate_otp(step), _plain(typed))), None)


def _forms(factor: Factor, code: str) -> tuple[str, ...]:
    return keys.forms_of("recovery code", f"{factor.pk}:{_plain(code)}")


def new_recovery_codes(factor: Factor) -> list[str]:
    drawn = ["".join(secrets.choice(_ALPHABET) for _ in range(10)) for _ in range(RECOVERY_CODES)]
    factor.recovery_codes.all().delete()
    RecoveryCode.objects.bulk_create(
        RecoveryCode(factor=factor, code_index=_forms(factor, code)[0]) for code in drawn
    )
    return [f"{code[:5]}-{code[5:]}" for code in drawn]


def accept(factor: Factor, typed: str) -> bool:
    """Uses the code up. Reach it through `login.check_code`, which counts the wrong ones."""
    if (step := step_of(factor.secret, typed)) is not None:
        return bool(Factor.objects.filter(pk=factor.pk, last_step__lt=step).update(last_step=step))
    if not factor.recovery_codes.filter(code_index__in=_forms(factor, typed)).delete()[0]:
        return False
    log.record(factor.user, "factor.recovery_code_used", factor.user, left=factor.recovery_codes.count())
    return True
