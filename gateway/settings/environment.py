"""Reading the environment, and the two places that other settings are built on."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()

HOME = Path(env.str("SHUZHA_HOME", "") or "~/.shuzha").expanduser().resolve()
PUBLIC_URL = (env.str("SHUZHA_URL", "") or "http://127.0.0.1:8000").rstrip("/")


def period(name: str, default: int) -> int:
    text = env.str(name, str(default)).strip()
    if not (text.isdecimal() and int(text) <= 36_500):
        raise ImproperlyConfigured(f"{name} must be a whole number of days from 0 to 36500.")
    return int(text)


def whole(name: str, default: int, least: int, most: int) -> int:
    text = env.str(name, str(default)).strip()
    if not (text.isdecimal() and least <= int(text) <= most):
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} to {most}.")
    return int(text)


def decimal(name: str, default: str, most: int) -> Decimal:
    text = env.str(name, default).strip()
    if not (text.replace(".", "", 1).isdecimal() and Decimal(text) <= most):
        raise ImproperlyConfigured(f"{name} must be a number from 0 to {most}.")
    return Decimal(text)


def dates(name: str) -> frozenset[date]:
    try:
        return frozenset(date.fromisoformat(day.strip()) for day in env.list(name, default=[]))
    except ValueError:
        raise ImproperlyConfigured(f"{name} must be dates such as 2028-01-31, with commas between.") from None
