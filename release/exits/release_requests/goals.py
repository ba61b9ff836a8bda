"""What someone wants from a dataset, and the methods that give it."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from release.privacy.method import Method
from release.privacy.registry import METHODS


@dataclass(frozen=True)
class Goal:
    name: str
    title: Any
    summary: Any

    @property
    def methods(self) -> list[Method]:
        """In the registry's order, which has the one that usually serves best first."""
        return [method for method in METHODS.values() if goal_of(method) is self]


FIGURES = Goal("figures", _("Figures"), _("Counts, totals and shares, for a report or a decision."))
ROWS = Goal(
    "rows",
    _("A table of rows"),
    _("Made-up rows with the same patterns as the real ones, to analyze or to test with."),
)
MODEL = Goal("model", _("A model"), _("Something that predicts one column from the others. No rows leave."))
RECORDS = Goal(
    "records",
    _("Real records for one recipient"),
    _("Real rows, with names masked and telling details made coarser. Two approvers must agree."),
)
GOALS = (FIGURES, ROWS, MODEL, RECORDS)


def goal_of(method: Method) -> Goal:
    if method.exact:
        return RECORDS
    if method.document == "model":
        return MODEL
    return FIGURES if method.aggregate else ROWS
