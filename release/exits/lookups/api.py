import re
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.fields import empty
from rest_framework.response import Response

from gateway.errors import Refusal, TooOften
from gateway.messages import Message
from gateway.translation import say
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from gateway.web.failures import field_errors
from gateway.web.fields import check_fields
from release.data.registries.models import SubjectType
from release.data.registries.records import CERTIFICATE, MAX_TEXT
from release.exits.lookups import actions, express, receipts
from release.exits.lookups.models import MAX_REQUEST_NUMBER, Receipt

_TYPES = [*SubjectType.values, CERTIFICATE]


def _is_plain_text(longest: int, text: Any) -> bool:
    return type(text) is str and 0 < len(text) <= longest and text.isprintable() and text == text.strip()


class Quick(serializers.Serializer):
    # Takes plain input as it is. Validating each field would take as long as the rest of the lookup.

    @cached_property
    def _tests(self) -> tuple[set[str], dict[str, Callable[[Any], bool]]]:
        """The required fields; and for each simple one, whether it would leave a value unchanged."""
        tests: dict[str, Callable[[Any], bool]] = {}
        for name, field in self.fields.items():
            if isinstance(field, Quick):
                tests[name] = field.is_plain
            elif type(field) is serializers.ChoiceField:
                tests[name] = list(field.choices).__contains__
            elif type(field) is serializers.CharField:
                tests[name] = partial(_is_plain_text, field.max_length or 0)
        return {name for name, field in self.fields.items() if field.required}, tests

    def is_plain(self, data: Any) -> bool:
        required, tests = self._tests
        is_whole = type(data) is dict and required <= data.keys() <= tests.keys()
        return is_whole and all(tests[name](value) for name, value in data.items())

    def run_validation(self, data: Any = empty) -> Any:
        return self.validate(data) if self.is_plain(data) else super().run_validation(data)


class Subject(serializers.Serializer):
    # The usual message quotes the value, which is the number if the two fields are swapped.
    type = serializers.ChoiceField(
        _TYPES, error_messages={"invalid_choice": _("Use resident_id, uscc, code or certificate.")}
    )
    id = serializers.CharField(max_length=MAX_TEXT)

    def to_internal_value(self, data: dict) -> dict:
        if isinstance(data, dict) and isinstance(data.get("id"), int | float):
            raise serializers.ValidationError(
                {"id": _("Send it as a string: a JSON number may have lost digits.")}
            )
        return super().to_internal_value(data)


def _request_number(help_text: str) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_REQUEST_NUMBER, required=False, help_text=help_text)


class Granted(serializers.Serializer):
    credential = serializers.CharField(max_length=80)
    purpose = serializers.CharField(max_length=200, help_text="The purpose named in your grant.")
    as_of = serializers.DateField(
        required=False, allow_null=True, help_text="Today in Asia/Shanghai by default."
    )


class Asking(Granted):
    request_number = _request_number("Your own, kept in the receipt and the log. No ID number.")


class BatchSubject(Quick, Subject):
    name = serializers.CharField(
        max_length=MAX_TEXT, required=False, help_text="With `name_check`: only a record in this name holds."
    )
    as_of = serializers.DateField(required=False, allow_null=True, help_text="The request's by default.")
    request_number = _request_number("The request's by default.")


class Question(Quick, Asking):
    subject = BatchSubject()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name in ("as_of", "request_number"):
            own, general = attrs["subject"].get(name), attrs.get(name)
            if own and general and own != general:
                message = Message("The subject has another %(name)s. Send one.", name=name)
                raise serializers.ValidationError({name: say(message)})
        return attrs


class SubjectList(serializers.ListField):
    """Each is judged later and alone, so that a malformed one does not stop the rest."""

    def run_child_validation(self, data: list) -> list:
        return data


class BatchQuestion(Asking):
    subjects = SubjectList(child=BatchSubject(), min_length=1, max_length=actions.MAX_BATCH)


class HeldRecord(serializers.Serializer):
    name = serializers.CharField(required=False)
    number = serializers.CharField(required=False)
    scope = serializers.CharField(required=False)
    valid_from = serializers.DateField(required=False)
    valid_until = serializers.DateField(required=False, allow_null=True)


class Answer(serializers.Serializer):
    holds = serializers.BooleanField()
    as_of = serializers.DateField()
    registry_updated_at = serializers.DateTimeField()
    receipt = serializers.CharField()
    request_number = serializers.CharField(required=False, help_text="If you sent one.")
    known = serializers.BooleanField(required=False, help_text="Only if the grant allows.")
    records = HeldRecord(many=True, required=False, help_text="Only the fields that the grant allows.")


class ItemError(serializers.Serializer):
    code = serializers.CharField(help_text="As for a single lookup.")
    detail = serializers.CharField()
    retry_after = serializers.IntegerField(required=False, help_text="Seconds, if a limit was reached.")


class BatchItem(serializers.Serializer):
    index = serializers.IntegerField(help_text="The subject's place in the request, from 0.")
    answer = Answer(required=False, help_text="Either this or `error`.")
    error = ItemError(required=False)


class BatchAnswer(serializers.Serializer):
    results = BatchItem(many=True)


class ReceiptQuestion(serializers.Serializer):
    receipt = serializers.CharField(max_length=200)
    subject = Subject(required=False)


class ReceiptShape(serializers.Serializer):
    receipt = serializers.CharField()
    credential = serializers.CharField()
    purpose = serializers.CharField()
    as_of = serializers.DateField()
    holds = serializers.BooleanField()
    answered_at = serializers.DateTimeField()
    asked_by = serializers.CharField()
    end_department = serializers.CharField(allow_null=True, help_text="For whom a platform relayed it.")
    request_number = serializers.CharField(allow_null=True)
    name_checked = serializers.BooleanField(help_text="Whether the answer also depended on a name.")
    by_certificate = serializers.BooleanField()

    def to_representation(self, item: Receipt | dict) -> dict:
        return super().to_representation(receipts.facts(item) if isinstance(item, Receipt) else item)


class ReceiptFacts(ReceiptShape):
    subject_matches = serializers.BooleanField(allow_null=True)


class ReceiptFilter(serializers.Serializer):
    credential = serializers.CharField(max_length=80, required=False)
    request_number = _request_number("As the lookup sent it.")
    since = serializers.DateField(required=False, help_text="The first day on which it was answered.")
    until = serializers.DateField(required=False, help_text="The last.")


@cache
def _reader(language: str) -> Question:
    """Making a serializer takes longer than using one. Its messages keep the language of their first use."""
    return Question()


class Lookups(Endpoint):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        return express.answer(request, self._validated) or super().dispatch(request, *args, **kwargs)

    def _validated(self, sent: Any) -> dict[str, Any]:
        if not (reader := _reader(get_language())).is_plain(sent):
            self.operation.declared.check_body(sent, itemized="")
        return reader.run_validation(sent)

    @operation(LOGGED_IN, body=Question, response=Answer)
    def post(self) -> Response:
        """Whether one subject holds a credential on a day. Exact and audited; not under DP."""
        question = _reader(get_language()).run_validation(self.request.data)
        return Response(actions.look_up(actor=self.actor, **question))


def _malformed(error: serializers.ValidationError) -> dict[str, Any]:
    lines = (f"{found['field']}: {found['detail']}" for found in field_errors(error.detail, ("subject",)))
    # An unknown field is named, and its name may be an ID number.
    return {"error": {"code": "invalid", "detail": re.sub(r"\d{14,}", "…", " ".join(lines))}}


def _item(result: actions.Answer | Refusal) -> dict[str, Any]:
    if not isinstance(result, Refusal):
        return {"answer": result}
    wait = {"retry_after": result.retry_after} if isinstance(result, TooOften) else {}
    return {"error": {"code": result.code, "detail": say(result.message), **wait}}


class BatchLookups(Endpoint):
    itemized = "subjects"

    @operation(LOGGED_IN, body=BatchQuestion, response=BatchAnswer)
    def post(self) -> Response:
        """Many subjects, each counted, audited and given a receipt like a single lookup."""
        sent, shape, subjects, items = self.body, BatchSubject(), {}, {}
        for index, subject in enumerate(sent.pop("subjects")):
            if shape.is_plain(subject):
                subjects[index] = subject
                continue
            try:
                check_fields(shape, subject)
                subjects[index] = shape.run_validation(subject)
            except serializers.ValidationError as error:
                items[index] = _malformed(error)
        results = actions.look_up_each(actor=self.actor, subjects=subjects, **sent)
        items |= {index: _item(result) for index, result in results.items()}
        return Response({"results": [{"index": index, **items[index]} for index in sorted(items)]})


class Receipts(Endpoint):
    @operation(LOGGED_IN, query=ReceiptFilter, response=Paged(ReceiptShape))
    def get(self) -> object:
        """Your receipts, newest first, with what each lookup was told. None names its subject."""
        return receipts.search(actor=self.actor, **self.query)


class CheckReceipt(Endpoint):
    @operation(LOGGED_IN, body=ReceiptQuestion, response=ReceiptFacts)
    def post(self) -> object:
        """What a lookup was told and, if you name a subject, whether it was about them."""
        return receipts.check(actor=self.actor, **self.body)
