"""Each operation of the OpenAPI document, with the real address and the caller that get past its door."""

import re
from dataclasses import dataclass

from django.urls import resolve

from tests.fuzzing.examples import USUAL
from tests.gateway.test_every_url import TABLE


@dataclass(frozen=True)
class Door:
    address: str
    callers: list
    body: dict


def doors(stage):
    """By method and path, with the path's parameters left unnamed."""
    found = {}
    for address, (methods, body) in TABLE.items():
        path = re.sub("<.*?>", "{}", resolve(stage.filled(address)).route)
        for method, admitted in methods.items():
            door = Door(address, sorted(admitted or ()), body)
            found.setdefault((method, f"/{path}"), []).append(door)
    return lambda method, path: found.get((method, re.sub("{.*?}", "{}", path)), [])


def plausible(document, shape, name="", *, whole=False):
    """A value that fits the shape. An object has its required fields, or if `whole` all of them."""
    shape = shape.get("allOf", [shape])[0]
    if "$ref" in shape:
        shape = document["components"]["schemas"][shape["$ref"].rpartition("/")[2]]
    if "enum" in shape:
        return shape["enum"][0]
    if name in USUAL:
        return USUAL[name]
    if "properties" in shape:
        wanted = shape["properties"] if whole else shape.get("required", [])
        return {key: plausible(document, shape["properties"][key], key, whole=whole) for key in wanted}
    if shape.get("type") == "array":
        return [plausible(document, shape["items"], whole=whole)]
    formats = {"date": "{soon}", "date-time": "{soon}T00:00:00Z", "decimal": "1", "uuid": "{organization}"}
    types = {"integer": shape.get("minimum", 1) or 1, "number": 1, "boolean": True, "object": {}}
    return formats.get(shape.get("format")) or types.get(shape.get("type"), "示例")
