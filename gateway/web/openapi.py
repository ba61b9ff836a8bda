"""What the OpenAPI file says of every endpoint."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from gateway.web.access import LOGGED_IN, gate_of
from gateway.web.files import MEDIA_TYPES

RELAYED_FOR = OpenApiParameter(
    "X-End-Department",
    str,
    OpenApiParameter.HEADER,
    description="For a confirmed exchange platform: the credit code of the department that it calls for.",
)
BINARY = {"schema": {"type": "string", "format": "binary"}}
ANY_FILE = {"application/octet-stream": BINARY}
# What a download that is declared as any file may really be. JSON has a shape of its own, so none is stated.
EACH_FILE = {kind.partition(";")[0]: BINARY for kind in MEDIA_TYPES.values()}
EACH_FILE["application/json"] = {}


class ProblemField(serializers.Serializer):
    field = serializers.CharField(allow_null=True)
    detail = serializers.CharField()


class Problem(serializers.Serializer):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.CharField(help_text="Stable; `detail` is for people and follows Accept-Language.")
    detail = serializers.CharField()
    errors = ProblemField(many=True)  # type: ignore[assignment]
    request_id = serializers.CharField(required=False, help_text="With a 5xx: what finds it in the logs.")


def _generators_read(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("/json", "+json", "/octet-stream"))


class Schema(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        """Partner systems hold no role, so only what admits any caller can be relayed."""
        admits = gate_of(getattr(self.view, self.method.lower(), None)).admits
        return [RELAYED_FOR] if LOGGED_IN in admits else []

    def get_request_serializer(self) -> Any:
        """None, unless `extend_schema` names one."""
        return None

    def map_parsers(self) -> list[Any]:
        """The first alone. Given one shape under several types, a generated client sends a mix of them."""
        return super().map_parsers()[:1]

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        return operation and operation | {"responses": self._completed(operation["responses"])}

    def _completed(self, responses: dict[str, Any]) -> dict[str, Any]:
        content = {"application/problem+json": {"schema": self.resolve_serializer(Problem, "response").ref}}
        refused = {"description": "An RFC 9457 problem document.", "content": content}
        for response in responses.values():
            if response.get("content") == ANY_FILE:
                response["content"] |= EACH_FILE
            # A generator drops a response whose every type is strange to it.
            if "content" in response and not any(map(_generators_read, response["content"])):
                response["content"] |= ANY_FILE
        out = {"description": "The database or the file store is out. See Retry-After.", "content": content}
        return {"4XX": refused} | responses | {"503": out}

    def get_operation_id(self) -> str:
        words = self.path.removeprefix("/api/v1/").replace("{", "by_").replace("}", "").split("/")
        return "_".join([self.method.lower(), *words]).replace("-", "_")
