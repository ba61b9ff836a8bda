"""A checked regression, as it is shown and as a file."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

import polars as pl
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway.translation import say
from release.data.datasets.models import Version
from release.exits.publications.downloads import check_format, workbook
from release.exits.queries.models import Inquiry
from release.exits.queries.quotes import NOTHING
from release.exits.queries.results import MAX_XLSX_CELLS
from release.privacy.cost import Cost
from release.privacy.regression import findings
from release.privacy.regression.findings import Verdict
from release.privacy.regression.terms import INTERCEPT
from release.tables.writing import to_csv

FORMATS = ("csv", "xlsx")
VERDICTS = {
    Verdict.HOLDS: _("Holds"),
    Verdict.DOES_NOT_HOLD: _("Does not hold"),
    Verdict.REVERSED: _("Reversed"),
    Verdict.CANNOT_TELL: _("Cannot tell"),
}


@dataclass(frozen=True)
class Checked:
    id: UUID
    formula: str
    model: str
    where: dict[str, Any]
    publication: str | None
    coefficients: list[dict[str, Any]]
    cost: Cost
    charged: Cost
    notes: list[str]
    version: Version

    @classmethod
    def of(cls, inquiry: Inquiry, stored: list[dict[str, Any]]) -> "Checked":
        answer, asked = inquiry.answer, inquiry.regression
        rows = [
            row
            | {"reason": row["reason"] and say(row["reason"])}
            | ({"title": gettext("(Intercept)")} if row["term"] == INTERCEPT else {})
            for row in findings.judged(stored, asked["findings"])
        ]
        return cls(
            id=inquiry.id,
            formula=asked["formula"],
            model=answer.specs[0]["model"],
            where=answer.specs[0]["where"],
            publication=asked["publication"],
            coefficients=rows,
            cost=answer.payment.cost,
            charged=answer.payment.cost if inquiry.paid else NOTHING,
            notes=[*map(say, answer.notes)],
            version=answer.sole_version,
        )


def download(checked: Checked, format: str) -> tuple[bytes, str]:
    check_format(format, FORMATS)
    rows = checked.coefficients
    table = pl.DataFrame(
        {
            gettext("Term"): [row["title"] for row in rows],
            gettext("Coefficient"): [row["value"] for row in rows],
            gettext("Lower end of the interval"): [row["low"] for row in rows],
            gettext("Upper end of the interval"): [row["high"] for row in rows],
            gettext("Your finding"): [row["finding"] and row["finding"]["value"] for row in rows],
            gettext("Does it hold?"): [row["verdict"] and str(VERDICTS[row["verdict"]]) for row in rows],
            gettext("Note"): [row["reason"] for row in rows],
        }
    )
    about = [
        (gettext("Dataset"), checked.version.public_title),
        (gettext("Formula"), checked.formula),
        (gettext("Differential privacy"), "ε = {epsilon}, δ = {delta}".format(**checked.cost.to_json())),
        *((gettext("How to read it"), note) for note in checked.notes),
    ]
    content = to_csv(table) if format == "csv" else workbook(table, about, MAX_XLSX_CELLS, titled=True)
    return content, f"{checked.version.dataset.slug}-regression-{checked.id.hex[:8]}.{format}"
