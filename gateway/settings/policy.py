"""Ceilings, periods and password rules."""

from datetime import timedelta
from decimal import Decimal

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import dates, decimal, env, period, whole

EPSILON_CEILING = Decimal(env.str("SHUZHA_EPSILON_CEILING", "10"))
DELTA_CEILING = Decimal(env.str("SHUZHA_DELTA_CEILING", "1e-6"))
YEARLY_ALLOWANCE = decimal("SHUZHA_YEARLY_ALLOWANCE", "2", 1000)
LOGIN_TRIES = whole("SHUZHA_LOGIN_TRIES", 5, 1, 1000)
LOGIN_LOCK = timedelta(minutes=whole("SHUZHA_LOGIN_LOCK_MINUTES", 10, 1, 7 * 24 * 60))
ACCESS_TOKEN_LIFE = timedelta(minutes=whole("SHUZHA_ACCESS_TOKEN_MINUTES", 15, 1, 7 * 24 * 60))
REFRESH_TOKEN_LIFE = timedelta(hours=whole("SHUZHA_REFRESH_TOKEN_HOURS", 12, 1, 366 * 24))
SNAPSHOT_CACHE_BYTES = whole("SHUZHA_CACHE_MIB", 1024, 0, 2**22) * 2**20
SESSION_COOKIE_AGE = 60 * whole("SHUZHA_IDLE_MINUTES", 30, 1, 24 * 60)
SESSION_ENGINE = "accounts.people.session_store"
PASSWORD_MIN_LENGTH = whole("SHUZHA_PASSWORD_MIN_LENGTH", 10, 8, 100)
PASSWORD_HISTORY = whole("SHUZHA_PASSWORD_HISTORY", 5, 1, 24)
STAFF_PASSWORD_LIFE = timedelta(days=period("SHUZHA_STAFF_PASSWORD_DAYS", 90))
RESET_LINK_LIFE = timedelta(minutes=whole("SHUZHA_RESET_LINK_MINUTES", 30, 1, 24 * 60))
# Not read from the environment: only the demo goes without.
STAFF_NEED_SECOND_FACTOR = True

UNCONDITIONAL_REPLY_DAYS = period("SHUZHA_UNCONDITIONAL_REPLY_DAYS", 1)
CONDITIONAL_REPLY_DAYS = period("SHUZHA_CONDITIONAL_REPLY_DAYS", 10)
REPLY_EXTENSION_DAYS = period("SHUZHA_REPLY_EXTENSION_DAYS", 10)
SUBJECT_REPLY_DAYS = period("SHUZHA_SUBJECT_REPLY_DAYS", 10)
LONGEST_GRANT = timedelta(days=period("SHUZHA_LONGEST_GRANT_DAYS", 3 * 366))
EXTRA_HOLIDAYS, EXTRA_WORKING_DAYS = dates("SHUZHA_HOLIDAYS"), dates("SHUZHA_WORKING_DAYS")
if _both := EXTRA_HOLIDAYS & EXTRA_WORKING_DAYS:
    raise ImproperlyConfigured(f"{min(_both)} is in both SHUZHA_HOLIDAYS and SHUZHA_WORKING_DAYS.")

# How long each kind of leftover is kept. 0 keeps it for good.
KEPT_FOR = {
    name: timedelta(days=period(f"SHUZHA_KEEP_{name.upper()}_DAYS", days))
    for name, days in {
        "uploads": 30,
        "reports": 365,
        "results": 90,
        "snapshots": 365,
        "daily_versions": 7,
        "orphans": 2,
        "jobs": 30,
        "deliveries": 90,
    }.items()
}
