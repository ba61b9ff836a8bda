"""`Idempotency-Key`: a POST that is sent again gets its first answer and does nothing more."""

import json
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.db import transaction
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder

from gateway import keys
from gateway.audit.log import end_department_of
from gateway.crypto import sm3
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.web.api import Endpoint
from gateway.web.models import StoredResponse

HEADER = "Idempotency-Key"
KEY_HEADER = OpenApiParameter(HEADER, str, OpenApiParameter.HEADER)
REQUIRED_KEY = OpenApiParameter(HEADER, str, OpenApiParameter.HEADER, required=True)


def _file_digest(file: Any) -> str:
    return sm3.digest(file.file.getvalue()).hex()


def idempotent(handler: Callable[..., object], *, required: bool = False) -> Callable[..., Response]:
    @extend_schema(parameters=[REQUIRED_KEY if required else KEY_HEADER])
    @wraps(handler)
    def answer(view: Endpoint, *args: Any, **kwargs: Any) -> Response:
        request = view.request
        key = request.headers.get(HEADER)
        if key is None and not required:
            return view.respond(handler(view, *args, **kwargs))
        if not (key and len(key) <= 200 and key.isprintable()):
            raise Invalid("invalid_idempotency_key", Message("An Idempotency-Key has 1 to 200 characters."))
        # Keyed, since an ID number in the body could be guessed from a plain hash.
        sent = json.dumps([request.path, request.data], sort_keys=True, default=_file_digest)
        digests = keys.forms_of("request", sent)
        # The departments behind one exchange platform choose their keys unaware of each other.
        caller = "/".join(filter(None, [view.actor.actor_id, end_department_of(view.actor)]))
        # A twin that arrives meanwhile waits on the unique index. A refusal rolls back and frees the key.
        with transaction.atomic():
            stored, first = StoredResponse.objects.get_or_create(
                actor_id=caller, key=key, defaults={"request_digest": digests[0]}
            )
            if first:
                response = view.respond(handler(view, *args, **kwargs))
                stored.status = response.status_code
                stored.body = json.loads(json.dumps(response.data, cls=JSONEncoder))
                stored.save()
                return response
        if stored.request_digest not in digests:
            raise Conflict(
                "idempotency_key_reused", Message("This Idempotency-Key was used for a different request.")
            )
        return Response(stored.body, stored.status, headers={"Idempotent-Replayed": "true"})

    return answer


always_idempotent = partial(idempotent, required=True)
