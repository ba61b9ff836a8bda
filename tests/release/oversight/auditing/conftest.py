from tests.gateway.audit.tools import clock, no_checkpoints  # noqa: F401
