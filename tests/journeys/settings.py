"""The product's settings, but for the half second that each of a journey's many passwords would take."""

from gateway.settings import *  # noqa: F403

PASSWORD_HASHERS = ["tests.hashers.QuickHasher"]
