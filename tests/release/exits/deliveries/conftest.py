from tests.release.exits.deliveries.platform import platform, real_platform  # noqa: F401
