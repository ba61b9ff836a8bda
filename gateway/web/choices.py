"""Lists of choices as Django's templates write them, but without a template for each of 10,000 categories."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import Any

from django.utils.formats import localize
from django.utils.html import conditional_escape

Widget = Mapping[str, Any]


def _attributes(attributes: Mapping[str, Any]) -> str:
    return "".join(
        f" {name}" if value is True else f' {name}="{escape(str(value))}"'
        for name, value in attributes.items()
        if value is not False
    )


def _label(label: Any) -> str:
    return escape(label) if type(label) is str else conditional_escape(localize(label))


def _select(widget: Widget) -> Iterator[str]:
    yield f"<select{_attributes({'name': widget['name'], **widget['attrs']})}>"
    for group, options, _ in widget["optgroups"]:
        if group:
            yield f'<optgroup label="{_label(group)}">'
        for option in options:
            attributes = _attributes({"value": str(option["value"]), **option["attrs"]})
            yield f"<option{attributes}>{_label(option['label'])}</option>"
        if group:
            yield "</optgroup>"
    yield "</select>"


def _boxes(widget: Widget) -> Iterator[str]:
    yield f"<div{_attributes({name: widget['attrs'].get(name) or False for name in ('id', 'class')})}>"
    for group, options, _ in widget["optgroups"]:
        if group:
            yield f"<div><label>{_label(group)}</label>"
        for option in options:
            box = {name: str(option[name]) for name in ("type", "name", "value")} | option["attrs"]
            target = _attributes({"for": box.get("id", False)})
            yield f"<div><label{target}><input{_attributes(box)}> {_label(option['label'])}</label></div>"
        if group:
            yield "</div>"
    yield "</div>"


# By the template that each stands in for.
WRITERS: dict[str, Callable[[Widget], Iterator[str]]] = {
    "django/forms/widgets/select.html": _select,
    "django/forms/widgets/checkbox_select.html": _boxes,
}
