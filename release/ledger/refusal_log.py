from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gateway.audit import log
from gateway.errors import Refusal, TooOften
from gateway.roles import Actor
from gateway.web import rates
from release.ledger.actions import EXHAUSTED, HELD_BACK, SHARE_TOO_LARGE

MOST_AN_HOUR = 30


@contextmanager
def noting_refusal(actor: Actor) -> Iterator[None]:
    """Logs a refusal for want of budget. Use it outside the act's transaction, which is rolled back."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code in (EXHAUSTED, HELD_BACK, SHARE_TOO_LARGE):
            with suppress(TooOften):
                rates.take(actor.actor_id, rates.Limit(MOST_AN_HOUR, rates.HOUR, "refusals", refusal.message))
                log.record(actor, "budget.refused", code=refusal.code)
        raise
