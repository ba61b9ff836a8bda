from collections.abc import Iterator

from django.conf import settings
from django.core.checks import CheckMessage, Error, Info, Warning
from django.utils import timezone
from django.utils.translation import gettext

from accounts.administration import recovery
from accounts.people import login
from accounts.people.models import LoginFailures, User
from gateway.monitoring.doctor import check
from gateway.roles import ADMINISTRATORS, Role


def _has_a_way_in(user: User) -> bool:
    lapsed = user.password_lapses_at and user.password_lapses_at <= timezone.now()
    return (user.has_usable_password() and not lapsed) or user.bindings.exists()


def _is_locked(user: User) -> bool:
    locks = LoginFailures.objects.filter(count__gte=settings.LOGIN_TRIES, forgotten_at__gt=timezone.now())
    return locks.filter(pk__in=login.name_forms(user.username)).exists()


@check
def administrators() -> Iterator[CheckMessage]:
    everyone = list(recovery.administrators())
    for role in ADMINISTRATORS:
        able = [user for user in everyone if role in user.roles and _has_a_way_in(user)]
        facts = {"role": Role(role).label, "names": ", ".join(user.username for user in able)}
        if not able:
            yield Error(
                gettext("%(role)s: nobody can log in.") % facts,
                gettext("Have the other two reset the account, or run `shuzha recover_administrator`."),
            )
        elif all(
            user.must_change_password or (user.must_have_factor and not user.has_factor) for user in able
        ):
            yield Warning(
                gettext("%(role)s: %(names)s has yet to choose a password or a second factor.") % facts,
                gettext("Have its owner log in now. Until then, a password alone opens the account."),
            )
        elif all(map(_is_locked, able)):
            yield Warning(
                gettext("%(role)s: %(names)s is locked after wrong passwords.") % facts,
                gettext("The lock ends by itself. Ask the auditor whether someone is guessing."),
            )
        else:
            yield Info(gettext("%(role)s: %(names)s can log in.") % facts)
