"""The usual lookup, unsigned and well formed, without DRF's work for each call.

Calls that arrive together with one token share its check too. Whatever is unusual, or is refused before it is
counted, is left to the endpoint, which says why and logs it.
"""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import APIException
from rest_framework.renderers import JSONRenderer

from accounts.tokens import codec
from accounts.tokens.authentication import bearer_token, caller_of, named_department
from gateway.audit.log import client_address
from gateway.errors import Refusal
from gateway.sharing import Shared
from gateway.web import envelopes
from gateway.web.bodies import JSONParser
from gateway.web.failures import respond
from release.exits.lookups import actions
from release.exits.lookups.permissions import today
from release.exits.lookups.questions import Question

JSON = "application/json"
MAX_LENGTH_DIGITS = 4
_UNUSUAL = frozenset({"HTTP_CONTENT_ENCODING", *envelopes.SENT})


def _answer(asker: tuple[str, str | None, str, str, str], asked: list[Question]) -> list[Any]:
    token, department, credential, purpose, address = asker
    with suppress(Refusal):
        if not envelopes.is_required_of(caller := caller_of(token, department)):
            return actions.answer((caller, credential, purpose, address), asked)
    return [None] * len(asked)


_answer_together = Shared(_answer)


def _is_usual(request: HttpRequest) -> bool:
    sent = request.META
    is_json = (
        request.method == "POST"
        and request.content_type == JSON
        and request.encoding in (None, "utf-8", "UTF-8")
    )
    is_short = 0 < len(sent.get("CONTENT_LENGTH") or "") <= MAX_LENGTH_DIGITS
    return is_json and is_short and not sent.get("QUERY_STRING") and _UNUSUAL.isdisjoint(sent)


def answer(request: HttpRequest, validated: Callable[[Any], dict[str, Any]]) -> HttpResponse | None:
    if not (_is_usual(request) and (token := bearer_token(request))):
        return None
    try:
        # For each call, so that no stranger's body is waited for.
        codec.decode(token, codec.ACCESS)
        sent = validated(JSONParser().parse(BytesIO(request.body), JSON, {"encoding": "utf-8"}))
    except (Refusal, APIException):
        return None
    question = actions.to_question(
        sent["subject"], sent.get("as_of") or today(), sent.get("request_number", "")
    )
    asker = token, named_department(request), sent["credential"], sent["purpose"], client_address.get()
    result = _answer_together(asker, question)
    if isinstance(result, Refusal):
        return respond(request, result)
    return result and HttpResponse(JSONRenderer().render(result), JSON)
