"""Sends Schemathesis's cases to the WSGI application, and holds each answer against the document."""

from collections import defaultdict

import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.urls import resolve
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks
from schemathesis.transport.serialization import Binary

from accounts.partners.models import Partner
from accounts.people.models import User
from tests.fuzzing import hostile
from tests.fuzzing.effort import EFFORT, drawn, some
from tests.fuzzing.examples import EXAMPLES, Example
from tests.fuzzing.operations import doors, plausible
from tests.fuzzing.stage import Faults, brief, undone

CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
JSON = "application/json"
UNKNOWN = {"unheard_of": "1"}
IN_PATH = ["a\0b", "长" * 300, "9" * 30, "0", "²"]


class Api:
    def __init__(self, stage):
        self.stage, self.faults, self.doors = stage, Faults(), doors(stage)
        self.statuses, self.refusals = defaultdict(list), {}
        self.schema = schemathesis.openapi.from_wsgi("/api/v1/schema", WSGIHandler())
        # Reading the program for constants to try takes seconds.
        self.schema.config.analysis.constants.enabled = EFFORT > 1
        # Or its own tokens, and its cases that lack one, would stop at the door.
        self.schema.config.generation.update(with_security_parameters=False)
        self.document = self.schema.raw_schema
        callers = stage.users | {
            "partner": stage.partner,
            "pusher": Partner.objects.get(only_pushes=True),
            "chain_head": User.objects.get(username="chain_head"),
        }
        self.tokens = {name: stage.bearer(caller) for name, caller in callers.items()}

    @property
    def operations(self):
        return [result.ok() for result in self.schema.get_all_operations()]

    def fuzz(self, operation):
        name = f"{operation.method.lower()} {operation.path.removeprefix('/api/v1/')}"
        example, names = EXAMPLES.get(name, Example()), self.stage.names
        with undone():
            self.stage.names = names | (example.after(self.stage) or {})
            try:
                call = self._way_in(operation, example)
                if not operation.path.startswith("/api/v1/oauth/"):
                    call.expect_unknown_fields_refused()
                for case in (*call.spoiled(), *call.generated()):
                    call.send(case)
            finally:
                self.stage.names = names

    def _way_in(self, operation, example):
        """The first address and caller that succeed, or else the first that there are."""
        calls = [
            Call(self, operation, example, door, caller)
            for door in self.doors(operation.method.lower(), operation.path)
            for caller in ([example.by] if example.by else door.callers)
        ]
        assert calls, f"Nobody may call {operation.label}. Name a caller in `examples.py`."
        for call in calls:
            if (answer := call.send(call.case())).status_code < 400:
                call.is_open = True
                return call
            self.refusals.setdefault(operation.label, answer.text)
        return calls[0]


class Call:
    is_open = False

    def __init__(self, api, operation, example, door, caller):
        self.api, self.operation, self.caller = api, operation, caller
        filled, declared = api.stage.filled, operation.definition.raw
        found = resolve(filled(door.address)).kwargs.values()
        names = [part[1:-1] for part in operation.path.split("/") if part.startswith("{")]
        self.path = dict(zip(names, map(str, found), strict=False))
        token = api.tokens[caller]
        self.headers = {"Accept-Language": "en"} | ({"Authorization": token} if token else {})
        self.headers |= filled(example.headers)
        parameters = [each for each in declared.get("parameters", []) if each["in"] == "query"]
        self.query = filled({p["name"]: plausible(api.document, p["schema"], p["name"]) for p in parameters})
        self.media_type, self.body, self.optional = None, None, {}
        for self.media_type, content in declared.get("requestBody", {}).get("content", {}).items():
            self.body = filled(plausible(api.document, content["schema"]) | door.body | example.body)
            self.optional = filled(plausible(api.document, content["schema"], whole=True))

    def case(self, **parts):
        if self.media_type:
            parts = {"body": self.body, "media_type": self.media_type} | parts
            if self.media_type != JSON:
                parts["body"] = {k: Binary(v) if type(v) is bytes else v for k, v in parts["body"].items()}
        return self.operation.Case(**{"path_parameters": self.path} | parts)

    def expect_unknown_fields_refused(self):
        """In the query string, in the body, and in each object inside the body."""
        body = self.body or {}
        outer = [{"query": UNKNOWN}, *([{"body": body | UNKNOWN}] if self.media_type else [])]
        # The Table Schema standard lets a schema have properties of its author's own.
        inner = [
            {"body": body | {k: v | UNKNOWN}} for k, v in body.items() if type(v) is dict and k != "schema"
        ]
        for way in outer + inner:
            answer = self.send(self.case(**way))
            is_named = "unheard_of" in answer.text or way in inner
            # A door that is shut anyway stays shut.
            if answer.status_code < 400 or (self.is_open and not (answer.status_code == 400 and is_named)):
                self.api.faults.add(f"{self.operation.label} ignores {brief(way)}", answer.text[:200], way)

    def spoiled(self):
        """The request that succeeds, with one thing in it made hostile."""
        ways = [{"query": {name: new}} for name, old in self.query.items() for new in _sendable(old)]
        ways += [{"path_parameters": self.path | {name: new}} for name in self.path for new in IN_PATH]
        for name, old in (self.optional | (self.body or {})).items():
            changes = hostile.spoiled(old) if self.media_type == JSON and type(old) is not bytes else None
            for new in changes or (*_sendable(old), b"", b"\xff\0"):
                ways.append({"body": self.body | {name: new}})
        return [self.case(**way) for way in some(ways, 1 + len(self.optional) // 4, self.operation.label)]

    def generated(self):
        """What Schemathesis makes of the document, whole and grafted onto the request that succeeds."""
        modes = [GenerationMode.POSITIVE, GenerationMode.NEGATIVE] if self.media_type or self.query else []
        for mode in some(modes, 1, self.operation.label):
            # The first is always the emptiest.
            cases = drawn(self.operation.as_strategy(mode, path_parameters=self.path), 2)[-EFFORT:]
            for number, case in enumerate(cases):
                # Only an exchange platform gets any further with this header.
                if number % 8 != 7:
                    (case.headers or {}).pop("X-End-Department", None)
                yield case
                if self.media_type and isinstance(case.body, dict) and EFFORT > 1:
                    for name in some(sorted(case.body), 1, number)[:2]:
                        yield self.case(body=self.body | {name: case.body[name]})

    def send(self, case):
        sent = (self.operation.label, self.caller, case.path_parameters, case.query or {}, case.body)
        with self.api.faults.watching(sent):
            answer = case.call(headers=self.headers)
        self.api.statuses[self.operation.label].append(answer.status_code)
        try:
            if answer.status_code < 500:
                case.validate_response(answer, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                self.api.faults.add(f"{self.operation.label}: {failure.title}", failure.message[:330], sent)
        return answer


def _sendable(old):
    """Only JSON can spell half a surrogate pair."""
    return [text for text in hostile.like(old) if text != "\ud800"]
