"""The base of every endpoint."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial, wraps
from typing import Any, cast

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import parsers, serializers
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from gateway.web import envelopes
from gateway.web.access import admit, gate_of
from gateway.web.bodies import JSONParser, check_framing
from gateway.web.duties import Duty
from gateway.web.fields import CheckedRequest, Declared


class FirstRenderer(DefaultContentNegotiation):
    """Each endpoint has one kind of answer, so `Accept: text/csv` on a download is no reason to refuse."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Admitted(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        method = request.method or ""
        if method not in view.allowed_methods:
            raise MethodNotAllowed(method)
        gate_of(getattr(view, method.lower())).check(request, request.user)
        check_framing(request)
        return True


class PageQuery(serializers.Serializer):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


@dataclass(frozen=True)
class Paged:
    """A response that is a paged list. In OpenAPI it is named after its item, unless `name` is given."""

    item: Any
    name: str = ""


@cache
def _page_serializer(paged: Paged) -> Any:
    fields: dict[str, Any] = {
        "count": serializers.IntegerField(),
        "next": serializers.URLField(allow_null=True),
        "previous": serializers.URLField(allow_null=True),
        "results": serializers.ListField(child=paged.item()),
    }
    return inline_serializer(f"{paged.name or paged.item.__name__.removesuffix('Shape')}Page", fields)


@dataclass(frozen=True)
class Operation:
    body: Any
    query: Any
    response: Any
    status: int
    parameters: Sequence[Any]

    @cached_property
    def declared(self) -> Declared:
        return Declared.read(self.body, self.parameters)


def operation(
    *admits: str,
    body: type[serializers.Serializer] | None = None,
    query: type[serializers.Serializer] | None = None,
    response: Any = None,
    status: int | None = None,
    parameters: Sequence[OpenApiParameter] = (),
    uploads: bool = False,
    despite: Collection[Duty] = (),
    **openapi: Any,
) -> Callable[[Callable[..., object]], Callable[..., HttpResponseBase]]:
    """Declares a method of an endpoint once, for the gate, for validation and for the OpenAPI file.

    The method reads `self.body` and `self.query`, and returns what `response` serializes: an object, the
    items of a `Paged`, or nothing. It may return a response of its own instead, and must do so where
    `response` is a mapping of statuses, as `extend_schema` takes it.
    """
    status, queries, described = status or (200 if response else 204), [query] if query else [], response
    if isinstance(response, Paged):
        described = _page_serializer(response)
        queries += [] if query and issubclass(query, PageQuery) else [PageQuery]
    responses = response if isinstance(response, dict) else {status: described}
    taken: list[Any] = [*queries, *parameters]
    describe = extend_schema(request=body, parameters=taken, responses=responses, **openapi)

    def declare(method: Callable[..., object]) -> Callable[..., HttpResponseBase]:
        @wraps(method)
        def handle(view: "Endpoint", request: Request, **path: Any) -> HttpResponseBase:
            return view.respond(method(view, **path))

        handle.operation = Operation(body, query, response, status, taken)  # type: ignore[attr-defined]
        return admit(*admits, uploads=uploads, despite=despite)(describe(handle))

    return declare


class Endpoint(APIView):
    """Each method is declared with `operation`. One that is not admits nobody."""

    checks_own_gate = True
    permission_classes = [Admitted]
    parser_classes: Sequence[type[parsers.BaseParser]] = [JSONParser]
    content_negotiation_class = FirstRenderer
    http_method_names = ["get", "post"]
    # Any other name in the query string is a column, and the endpoint refuses one that it does not know.
    filters_by_column = False
    # A list in the body whose items the endpoint judges one by one, unknown fields included.
    itemized = ""
    # Any other refuses the token of a system that only pushes.
    takes_pushers = False
    envelope: envelopes.Envelope | None = None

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
        self.envelope = envelopes.open_request(cast(CheckedRequest, request))
        self.check_sent(request)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        response = super().finalize_response(request, response, *args, **kwargs)
        if self.envelope:
            self.envelope.close(response)
        return response

    def check_sent(self, request: Request) -> None:
        declared = self.operation.declared
        declared.check_query(request.query_params, filters=self.filters_by_column)
        check = partial(declared.check_body, itemized=self.itemized)
        if declared.body:
            cast(CheckedRequest, request).check = check
        else:
            check(request.data)

    @property
    def actor(self) -> Any:
        return self.request.user

    @property
    def operation(self) -> Operation:
        return getattr(self, (self.request.method or "").lower()).operation

    @cached_property
    def body(self) -> dict[str, Any]:
        """Validated when it is first read, so that a method can turn a caller away before that."""
        return self.valid(self.operation.body)

    @cached_property
    def query(self) -> dict[str, Any]:
        return self.valid(self.operation.query, self.request.query_params)

    def filters(self, *reserved: str) -> dict[str, list[str]]:
        """The rest of the query string, where the endpoint `filters_by_column`."""
        return {key: values for key, values in self.request.query_params.lists() if key not in reserved}

    def respond(self, result: object) -> Any:
        if isinstance(result, HttpResponseBase):
            return result
        response, status = self.operation.response, self.operation.status
        if isinstance(response, Paged):
            return self.paged(result, response.item)
        return self.show(response, result, status) if response else Response(status=status)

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


class AnonymousEndpoint(Endpoint):
    """Ignores a bearer token, so that a stale one does not get in the way."""

    authentication_classes = []


class UploadEndpoint(Endpoint):
    parser_classes = [parsers.MultiPartParser]
