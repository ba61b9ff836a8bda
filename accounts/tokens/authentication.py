from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from accounts.partners.models import Partner, check_may_read, on_behalf_of
from accounts.partners.networks import check_address
from accounts.tokens import actions

END_DEPARTMENT = "X-End-Department"


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, str] | None:
        if (token := bearer_token(request)) is None:
            return None
        caller = actions.holder_of(token)
        if isinstance(caller, Partner):
            check_address(caller)
            if not getattr((request.parser_context or {}).get("view"), "takes_pushers", False):
                check_may_read(caller)
        if (department := request.META.get("HTTP_X_END_DEPARTMENT")) is not None:
            caller = on_behalf_of(caller, department, field=END_DEPARTMENT)
        return caller, token
