from collections.abc import Callable
from uuid import UUID

from rest_framework.response import Response

from gateway.errors import Refusal
from gateway.web.api import Endpoint
from gateway.web.idempotency import idempotent
from release.exits.queries import actions
from release.exits.queries.models import Inquiry
from release.exits.queries.quotes import Quote
from release.ledger.refusal_log import noting_refusal


class Paying(Endpoint):
    """An endpoint that quotes, charges once for an Idempotency-Key, and draws."""

    # None when the key has replayed an earlier call's id.
    made: Inquiry | None = None

    @idempotent
    def _ask(self, quote: Quote | Refusal) -> Response:
        if isinstance(quote, Refusal):
            raise quote
        self.made = actions.ask(actor=self.actor, quote=quote)
        return Response({"id": self.made.id})

    def _admitted(self, quoted: Callable[[], Quote]) -> Quote | Refusal:
        """Outside the key's transaction. A call that is sent again gets its first answer, not a refusal."""
        try:
            actions.admit(actor=self.actor, quote=(quote := quoted()))
        except Refusal as refusal:
            return refusal
        return quote

    def pay(self, quoted: Callable[[], Quote]) -> UUID:
        """The inquiry's id."""
        with noting_refusal(self.actor):
            id = self._ask(self._admitted(quoted)).data["id"]
        if self.made and self.made.paid:
            actions.settle(actor=self.actor, inquiry=self.made)
        return id
