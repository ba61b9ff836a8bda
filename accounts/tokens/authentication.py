from typing import Any

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from accounts.partners.models import Partner, check_may_read, on_behalf_of
from accounts.partners.networks import check_address
from accounts.people.models import User
from accounts.tokens import actions

END_DEPARTMENT = "X-End-Department"


def bearer_token(request: HttpRequest) -> str | None:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def named_department(request: HttpRequest) -> str | None:
    return request.META.get("HTTP_X_END_DEPARTMENT")


def caller_of(token: str, department: str | None, *, takes_pushers: bool = False) -> User | Partner:
    caller = actions.holder_of(token)
    if isinstance(caller, Partner):
        check_address(caller)
        if not takes_pushers:
            check_may_read(caller)
    return caller if department is None else on_behalf_of(caller, department, field=END_DEPARTMENT)


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, str] | None:
        if (token := bearer_token(request)) is None:
            return None
        takes_pushers = getattr((request.parser_context or {}).get("view"), "takes_pushers", False)
        return caller_of(token, named_department(request), takes_pushers=takes_pushers), token
