"""The base of every endpoint."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from django.core.paginator import Paginator
from django.http import HttpRequest
from drf_spectacular.utils import inline_serializer
from rest_framework import parsers, serializers
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from gateway.web.access import gate_of
from gateway.web.bodies import JSONParser, check_framing
from gateway.web.fields import CheckedRequest, Declared

_declared: dict[tuple[type, str], Declared] = {}


class FirstRenderer(DefaultContentNegotiation):
    """Each endpoint has one kind of answer, so `Accept: text/csv` on a download is no reason to refuse."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Admitted(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        method = request.method or ""
        if method not in view.allowed_methods:
            raise MethodNotAllowed(method)
        gate_of(getattr(view, method.lower())).check(request._request, request.user)
        check_framing(request._request)
        return True


class PageQuery(serializers.Serializer):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


def page_of(item: Any, name: str) -> Any:
    """The OpenAPI shape of a paged list."""
    link = {"allow_null": True}
    fields: dict[str, Any] = {
        "count": serializers.IntegerField(),
        "next": serializers.URLField(**link),  # type: ignore[arg-type]
        "previous": serializers.URLField(**link),  # type: ignore[arg-type]
        "results": serializers.ListField(child=item),
    }
    return inline_serializer(f"{name}Page", fields)


class Endpoint(APIView):
    """Each method says whom it admits with `gateway.web.access.admit`."""

    checks_own_gate = True
    permission_classes = [Admitted]
    parser_classes: Sequence[type[parsers.BaseParser]] = [JSONParser]
    content_negotiation_class = FirstRenderer
    http_method_names = ["get", "post"]
    # Any other name in the query string is a column, and the endpoint refuses one that it does not know.
    filters_by_column = False
    # A list in the body whose items the endpoint judges one by one, unknown fields included.
    itemized = ""

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        return CheckedRequest(
            request,
            parsers=self.get_parsers(),
            authenticators=self.get_authenticators(),
            negotiator=self.get_content_negotiator(),
            parser_context=self.get_parser_context(request),
        )

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.check_sent(request)

    def check_sent(self, request: Request) -> None:
        key = type(self), (request.method or "").lower()
        if key not in _declared:
            # Where `extend_schema` leaves what it was told.
            schema = getattr(self, key[1]).kwargs["schema"]()
            schema.view, schema.method = self, request.method
            _declared[key] = Declared.read(schema)
        declared = _declared[key]
        declared.check_query(request.query_params, filters=self.filters_by_column)
        check = partial(declared.check_body, itemized=self.itemized)
        if declared.body:
            cast(CheckedRequest, request).check = check
        else:
            check(request.data)

    @property
    def actor(self) -> Any:
        return self.request.user

    def valid(self, shape: type[serializers.Serializer], data: Any = None) -> dict[str, Any]:
        serializer = shape(data=self.request.data if data is None else data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def show(self, shape: type[serializers.BaseSerializer], item: Any, status: int = 200) -> Response:
        return Response(shape(item, context={"actor": self.actor}).data, status)

    def paged(self, items: Any, shape: type[serializers.BaseSerializer] | None = None) -> Response:
        asked = self.valid(PageQuery, self.request.query_params)
        number, paginator = asked["page"], Paginator(items, asked["page_size"])
        found: Sequence[Any] = paginator.page(number) if number <= paginator.num_pages else []

        def link(to: int) -> str | None:
            url = self.request.build_absolute_uri()
            return replace_query_param(url, "page", to) if 1 <= to <= paginator.num_pages else None

        results = shape(found, many=True, context={"actor": self.actor}).data if shape else list(found)
        return Response(
            {
                "count": paginator.count,
                "next": link(number + 1),
                "previous": link(number - 1),
                "results": results,
            }
        )
