"""What a release is worth and what it gives away. Computed on true rows: for steward and approver only."""

from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy.comparison import compare
from release.privacy.evidence import cells, risk, utility
from release.privacy.method import Plan, Quality
from release.tables.schema import Field, Role, Schema

_SAMPLED_CELLS = 3_000_000
_SAMPLED_ROWS = 100_000
_MOST_FAULTS = 8
# These draws only choose samples and protect nobody. Fixed, they measure every release of a table alike.
_SAMPLING = 0x5A17_C0DE


def assess(true: pl.DataFrame, released: pl.DataFrame, plan: Plan, rehearse: risk.Rehearse) -> dict[str, Any]:
    """As JSON. `rehearse` runs the same method and plan on some of `true`, and is called at most once."""
    schema = plan.schema
    fields = [schema.field(column.name) for column in plan.columns if column.name != schema.unit]
    attributes = [field for field in fields if field.role is not Role.IDENTIFIER]
    random = np.random.default_rng(_SAMPLING)
    # Under a filter, `*` stands only for the values that pass it.
    plain = cells.plain(released, [plan.narrowed.schema.field(field.name) for field in attributes], random)
    report = judge(true, plain, attributes, schema, plan.options.get("label"))
    at = 1 + len(report["faults"])
    report["sentences"][at:at] = [each.to_json() for each in _on_masking(true, released, plan, attributes)]

    danger = risk.measure(true, fields, plan, rehearse, random)
    advice, sentence = _verdict(report, danger, exact=not plan.cost.epsilon)
    return report | {
        "risk": danger.level,
        "risk_sentences": [sentence.to_json() for sentence in danger.sentences],
        "verdict": {"advice": advice, "sentence": sentence.to_json()},
        "attacks": danger.attacks,
    }


def judge(
    true: pl.DataFrame, released: pl.DataFrame, fields: list[Field], schema: Schema, label: object = None
) -> dict[str, Any]:
    """What the release is worth, as JSON, with no attacks. Both tables hold plain values."""
    random = np.random.default_rng(_SAMPLING)
    most = min(_SAMPLED_ROWS, _SAMPLED_CELLS // len(fields))
    samples = cells.sample(true, most, random), cells.sample(released, most, random)
    report = compare(*samples, fields, sizes=(true.height, released.height))
    worth = utility.measure((true, released), samples, fields, schema, label, random)
    faults = sorted(worth.faults, key=lambda fault: (not fault.misleads, -fault.size))[:_MOST_FAULTS]
    misleads = any(fault.misleads for fault in faults) and report["quality"] != Quality.POOR
    if misleads:
        report["quality"] = Quality.POOR.value
        report["sentences"][0] = Message("Totals or averages taken from the release would mislead.").to_json()
    elif faults and report["quality"] == Quality.GOOD:
        report["quality"] = Quality.FAIR.value
        report["sentences"][0] = Message(
            "The release has about the right shares, but some of its figures are far off."
        ).to_json()
    sentences = [fault.sentence.to_json() for fault in faults]
    report["sentences"][1:1] = sentences
    return (
        report
        | {"groups": []}
        | worth.tables
        | {"utility": worth.figures, "faults": sentences, "misleads": misleads}
    )


def _on_masking(
    true: pl.DataFrame, released: pl.DataFrame, plan: Plan, attributes: list[Field]
) -> list[Message]:
    """What the recipient is not told: how much was suppressed, and why."""
    if plan.cost.epsilon or true.is_empty():
        return []
    remarks = []
    if released.height < true.height:
        remarks.append(
            Message(
                "Rows left out: %(missing)s of %(rows)s.",
                missing=f"{true.height - released.height:,}",
                rows=f"{true.height:,}",
            )
        )
    least = plan.options.get("l", 1)
    remarks += [
        Message(
            "The sensitive column “%(name)s” has fewer than %(l)s different values in these rows. Request "
            "the extract without it, or with a lower “l”.",
            name=field.label,
            l=least,
        )
        for field in attributes
        if least > 1 and field.role is Role.SENSITIVE and true[field.name].drop_nulls().n_unique() < least
    ]
    if released.height and any(cells.is_generalized(released[field.name]) for field in attributes):
        remarks.append(Message("For these figures, each range or set was read as a random value within it."))
    return remarks


def _verdict(report: dict[str, Any], danger: risk.Risk, *, exact: bool) -> tuple[str, Message]:
    quality, faults = Quality(report["quality"]), [*map(Message.from_json, report["faults"])]
    high = {attack["key"] for attack in danger.attacks if attack["level"] == "high"}
    # Whoever holds a person's whole record can find it among real rows. A masked extract never hides that.
    if high - ({"membership"} if exact else set()):
        return "reject", risk.LEAKS
    if quality is Quality.UNKNOWN:
        return "reject", Message("Do not publish: there are no true rows behind this release.")
    if report["misleads"] and not exact:
        return "reject", Message("Do not publish: its figures would mislead. %(fault)s", fault=faults[0])
    if quality is Quality.POOR and not (exact and report["utility"]):
        return "reject", Message("Do not publish: the release is too far from the true data to be of use.")
    if exact and quality is Quality.POOR:
        return "caution", Message(
            "These are real rows, de-identified but not anonymous, and too coarse for statistics. An extract "
            "with fewer quasi-identifiers would be more exact."
        )
    if exact:
        return "caution", Message(
            "These are real rows, de-identified but not anonymous. Release them only if the recipient needs "
            "real rows and may hold personal information."
        )
    if danger.level == "elevated":
        return "caution", risk.MAY_LEAK
    if faults:
        return "caution", Message("Publish only with a warning. %(fault)s", fault=faults[0])
    if quality is Quality.FAIR:
        return "caution", risk.BROAD_ONLY
    if danger.level == "unknown":
        return "caution", Message(
            "The release is close to the true data, but its risk could not be measured well. Its protection "
            "rests on its ε alone."
        )
    return "publish", Message("Fit to publish: it is close to the true data, and no attack found a leak.")
