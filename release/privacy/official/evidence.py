"""The audit's result, for an approver. They have no access to rows, so it holds no cell's figure."""

import math
from collections.abc import Mapping
from typing import Any

from gateway.messages import Message
from release.privacy.method import Quality
from release.privacy.official import pieces
from release.privacy.official.cuts import BLANK, Gathered
from release.privacy.official.editions import Edition
from release.privacy.official.problem import Settings
from release.privacy.sql.needs import Need

Json = dict[str, Any]
_CLOSEST = 10
# The share of the cells that is hidden.
GOOD, FAIR = 0.2, 0.5


def of_amount(gathered: Gathered, audited: Json, places: Mapping[Need, int]) -> Json:
    """`places` has the place of each need's statement."""
    cells = {
        (place, name): (places[cut.piece.need], label)
        for cut, place in reversed(gathered.places.items())
        if cut not in gathered.earlier
        for name, label in zip(gathered.names(cut), cut.labels, strict=True)
    }
    listed = []
    for each in audited["sensitive"]:
        table, label = cells.get((each["table"], tuple(each["key"])), (None, ()))
        value, high = each["value"], math.inf if each["high"] is None else each["high"]
        reaches = {"need": each["need"], "below": value - each["low"], "above": high - value}
        shares = {name: round(min(100 * reach / (value or 1), 100)) for name, reach in reaches.items()}
        key = [None if text == BLANK else text.removesuffix(".0") for text in label]
        listed.append({"table": table, "key": key, "few": each["few"], **shares})
    shown = sum(each["table"] is not None for each in listed)
    needy = (each for each in listed if each["need"])
    return {
        "name": pieces.title(gathered.cuts[0].piece),
        "cells": audited["cells"],
        "hidden": audited["hidden"],
        # In full, it would give the sum of the hidden cells.
        "hidden_share": round(audited["hidden_share"], 3),
        "sensitive": shown,
        "implied": len(listed) - shown,
        "closest": sorted(needy, key=lambda each: min(each["below"], each["above"]) / each["need"])[
            :_CLOSEST
        ],
    }


def rule(settings: Settings) -> Message:
    return Message(
        "A cell is hidden if it has fewer than %(units)s units, or if one unit could tell another's figure "
        "within %(percent)s%%. Further cells are hidden so that those cannot be worked out.",
        units=settings.min_units,
        percent=f"{settings.percent:g}",
    )


def report(amounts: list[Json], edition: Edition, earlier: int) -> Json:
    """Only for tables that have passed the audit."""
    cells, hidden, sensitive = (
        sum(each[key] for each in amounts) for key in ("cells", "hidden", "sensitive")
    )
    sentences = [
        Message("The audit passed: no reader, even one who is a unit, can narrow a sensitive cell too far."),
        Message(
            "%(hidden)s of the %(cells)s cells that have rows are hidden, %(sensitive)s of them as "
            "sensitive.",
            hidden=f"{hidden:,}",
            cells=f"{cells:,}",
            sensitive=f"{sensitive:,}",
        )
        if cells
        else Message("No row falls in any table. Check the year."),
        rule(edition.settings),
    ]
    if earlier:
        sentences.append(Message("Earlier official bulletins taken as known: %(count)s.", count=earlier))
    return {
        "quality": Quality.of(hidden / cells if cells else 1, GOOD, FAIR),
        "sentences": [each.to_json() for each in sentences],
        "passed": True,
        "period": edition.period,
        "min_units": edition.min_units,
        "percent": edition.percent,
        "earlier": earlier,
        "measures": amounts,
    }
