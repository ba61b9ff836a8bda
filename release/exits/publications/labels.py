"""The privacy label that ships with every release."""

from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway.messages import Message
from gateway.translation import say
from release.exits.publications import checking, parts
from release.exits.publications.genres import Genre
from release.exits.publications.models import Draw, Publication
from release.exits.publications.quotes import meaning_of
from release.ledger import lifetime
from release.privacy import filters
from release.privacy.method import Method, Option, OptionKind
from release.tables.schema import Schema

FORMAT = 1
SENTENCES = ("protects", "meaning", "method_title", "notes", "not_protected")
NOT_PROTECTED = (
    Message("The schema is public: column names, bounds, categories and any declared rough size."),
    Message(
        "Patterns that hold for a whole group are meant to show, and may suggest things about its members."
    ),
    Message("Losses add up: other releases about the same people spend from the same budget."),
    Message("Staff who saw the true data decided to publish. That decision is outside the guarantee."),
    Message("Exact lookups about the same people are outside the guarantee."),
)
PARTIAL_CHANGE = Message(
    "A change to only some of a unit's rows, such as leaving one of several sources, counts as a removal and "
    "an addition, and so is covered at twice the ε."
)
NOT_PROTECTED_IF_EXACT = (
    Message("Whether a person is in the data, and their sensitive values, may be worked out from the rows."),
    Message("Two extracts can be laid side by side to narrow their classes. Do not pass this one on."),
)

# Of a result's facts, those that a reader needs. A few are given for each column.
_ERROR_BOUNDS = {
    "row_count_margin": _("Margin of the number of rows"),
    "count_margin": _("Margin of each count"),
    "share_margin": _("Margin of a share"),
    "correlation_margin": _("Margin of a correlation"),
    "class_margin": _("Margin of a class's mean, in standard deviations"),
    "noise_deviation": _("Standard deviation of the noise"),
    "coordinate_noise_deviation": _("Standard deviation of the noise on each axis"),
    "change_probability": _("Chance that a value was changed"),
    "label_change_probability": _("Chance that a row's class was changed"),
}


def _unit(schema: Schema, *, is_cut: bool) -> Message:
    if schema.max_units > 1:
        return Message(
            "One person or organization, who may be in all %(sources)s sources, with up to %(limit)s rows "
            "in all.",
            sources=schema.max_units,
            limit=schema.max_rows,
        )
    if schema.unit is None:
        return Message("One row, which the steward has confirmed is one person or organization.")
    if not is_cut:
        return Message("One value of “%(unit)s”, with all its rows.", unit=schema.label(schema.unit))
    return Message(
        "One value of “%(unit)s”, with all its rows. Rows used of each: at most %(limit)s.",
        unit=schema.label(schema.unit),
        limit=schema.max_rows,
    )


def _in_words(option: Option, schema: Schema, value: Any) -> str:
    if option.kind is OptionKind.FILTER:
        return say(filters.describe(schema, value))
    if option.kind is OptionKind.CHOICE:
        return say(dict(option.choices)[value])
    if isinstance(value, dict):
        return ", ".join(f"{schema.label(name)} ×{weight:g}" for name, weight in value.items() if weight != 1)
    if option.kind is OptionKind.COLUMN:
        return schema.label(value)
    return ", ".join(map(schema.label, value)) if isinstance(value, list) else str(value)


def options_in_words(
    method: Method | Genre, schema: Schema, options: dict[str, Any]
) -> list[tuple[str, str]]:
    if isinstance(method, Genre):
        return method.in_words(options)
    worded = [
        (say(option.title), _in_words(option, schema, value))
        for option in method.options
        if (value := options.get(option.name))
    ]
    return [(title, words) for title, words in worded if words]


def label(publication: Publication, draw: Draw) -> dict[str, Any]:
    """Of the result, so the same for every publication that shares it. Only `lifetime` moves on."""
    dataset, schema, recipient = publication.dataset, publication.version.schema, publication.recipient
    genre, versions = publication.genre, publication.versions
    guarantee: dict[str, Any] = {
        "guarantee": "differential privacy, for adding or removing one unit",
        "max_rows": None if genre else schema.max_rows,
        "protects": say(_unit(schema, is_cut=not genre)),
        **publication.cost.to_json(),
        "lifetime": lifetime.figures(each for version in versions for each in version.dataset.populations),
    }
    has_parts = schema.max_rows > 1 or len(versions) > 1
    limits: tuple[Message, ...] = (*NOT_PROTECTED, PARTIAL_CHANGE) if has_parts else NOT_PROTECTED
    if publication.is_exact:
        limits = genre.not_protected if genre else NOT_PROTECTED_IF_EXACT
        guarantee = dict.fromkeys(guarantee) | {
            "guarantee": "none: not differential privacy",
            "recipient": recipient and recipient.actor_name,
        }
    return {
        "format": FORMAT,
        "result": str(draw.id),
        "dataset": dataset.slug,
        "title": dataset.title,
        "version": publication.version.public_number,
        **({"sources": [version.describe() for version in versions]} if genre else {}),
        "differential_privacy": not publication.is_exact,
        "unit": schema.unit or "row",
        **guarantee,
        "meaning": say(meaning_of(publication.kind, publication.cost)),
        "method": publication.method_name,
        "method_title": say(publication.method.title),
        "options": publication.options,
        "rows": parts.made_up_rows(draw) or draw.row_count,
        "error_bounds": draw.facts,
        "notes": [say(note) for note in (*draw.notes, *checking.notes(publication, draw))],
        "check_regressions_at": checking.address(publication, draw),
        "not_protected": [*map(say, limits)],
    }


def _error_bounds(facts: dict[str, Any], schema: Schema) -> list[str]:
    lines = []
    for key, title in _ERROR_BOUNDS.items():
        if isinstance(figure := facts.get(key), dict):
            lines += [f"{title} · {schema.label(name)} · {each}" for name, each in figure.items()]
        elif figure is not None:
            lines.append(f"{title} · {figure}")
    return lines


def as_lines(publication: Publication, label: dict[str, Any]) -> list[tuple[str, str]]:
    """For people: the second sheet of a workbook, and a package's README."""
    schema = publication.version.schema
    options = options_in_words(publication.method, schema, label["options"])
    if label["differential_privacy"]:
        promise = [
            (gettext("Differential privacy"), f"ε = {label['epsilon']}, δ = {label['delta']}"),
            (gettext("Protected unit"), label["protects"]),
            (gettext("What ε means"), label["meaning"]),
            *((gettext("Lifetime sum"), lifetime.in_words(each)) for each in label["lifetime"]),
        ]
    else:
        promise = [
            (gettext("Not differential privacy"), label["meaning"]),
            *([(gettext("Recipient"), label["recipient"])] if label["recipient"] else []),
        ]
    sources = [
        (
            gettext("Dataset"),
            f"{each['title']} · v{each['version']} · {each['date']}" if each["version"] else each["title"],
        )
        for each in label.get("sources", ())
    ] or [(gettext("Dataset"), label["title"])]
    if label["version"] and "sources" not in label:
        sources.append((gettext("Version"), str(label["version"])))
    return [
        *sources,
        (gettext("Result"), label["result"]),
        (gettext("Method"), label["method_title"]),
        *((gettext("Options"), f"{title} · {words}") for title, words in options),
        *promise,
        *((gettext("How to read it"), note) for note in label["notes"]),
        *((gettext("Error bounds"), line) for line in _error_bounds(label["error_bounds"], schema)),
        *((gettext("Not protected"), line) for line in label["not_protected"]),
    ]
