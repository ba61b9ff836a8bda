from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.data.datasets.models import Dataset
from release.exits.queries.forms import STATISTICS

AREAS = [(40, "query", _("Questions"))]
ACTIONS = {
    "query.asked": _("Question asked"),
    "query.answered": _("Answer given"),
    "query.refused": _("Question refused"),
    "query.losses_read": _("True figures read"),
}
DETAILS = {
    "where": _("Filter"),
    "queries": _("Questions"),
    "statistic": _("What to find"),
    "group_by": _("Grouped by"),
    "max_rows": _("Most rows for one person"),
    "q": _("Quantile"),
    "k": _("How many of the commonest"),
    "part": _("Part of the date"),
    "width": _("Width of a group"),
    "in": _("One of"),
    "not_in": _("Other than"),
    "gte": _("At least"),
    "lte": _("At most"),
    "gt": _("More than"),
    "lt": _("Less than"),
    "is_null": _("Is blank"),
    "bins": _("Edges of the groups"),
    "sql": _("SQL"),
    "formula": _("Formula"),
    "datasets": _("Datasets"),
    "answer": _("Answer id"),
    "charged": _("Budget was charged"),
}
VALUES = {
    "datasets": column_of(Dataset, "title", by="slug"),
    "statistic": STATISTICS,
    "part": {
        "decade": _("Decade"),
        "year": _("Year"),
        "week": _("Week"),
        "day": _("Day"),
        "quarter_of_year": _("Quarter of the year"),
        "month_of_year": _("Month of the year"),
        "quarter": _("Quarter"),
        "month": _("Month"),
        "weekday": _("Day of the week"),
    },
}
OBJECTS = {"answer": _("Answer"), "inquiry": _("Question")}
