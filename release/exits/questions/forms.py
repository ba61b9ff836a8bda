from collections.abc import Sequence
from datetime import date
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from release.data.datasets.models import Version
from release.exits.queries import older
from release.exits.queries.forms import PriceForm
from release.exits.queries.tables import Table
from release.privacy.sql.text import MAX_LENGTH

OLDEST_OFFERED = 400


def _older_choices(table: Table) -> list[tuple[int, str]]:
    if table.dataset.hides_versions:
        return [(day, str(date.fromisoformat(str(day)))) for day in older.by_day(table.dataset)][
            :OLDEST_OFFERED
        ]
    earlier = table.dataset.versions.filter(state=Version.State.READY).exclude(id=table.version.id)
    listed: Any = earlier.order_by("-number").values_list("number", "ready_at")[:OLDEST_OFFERED]
    return [(number, f"v{number} · {timezone.localdate(ready_at)}") for number, ready_at in listed]


class SqlForm(PriceForm):
    """It offers the older versions of `named`, the private tables that its text names."""

    sql = forms.CharField(
        label="SQL",
        max_length=MAX_LENGTH,
        widget=forms.Textarea({"rows": 7, "spellcheck": "false", "autocapitalize": "off"}),
    )

    def __init__(self, *args: Any, named: Sequence[Table], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._versions: dict[str, str] = {}
        for table in named:
            if choices := _older_choices(table):
                self._versions[name := version_field(table.name)] = table.name
                self.fields[name] = forms.TypedChoiceField(
                    label=gettext("Version of %(title)s") % {"title": table.dataset.title},
                    help_text=_("What was paid for on an older version is still free there."),
                    choices=[("", _("The latest")), *choices],
                    coerce=int,
                    required=False,
                )
        self.advanced = ("within", "delta", *self._versions)

    @property
    def is_tuned(self) -> bool:
        """Whether an option that is folded away would change the answer."""
        return any(self[name].value() not in (None, "", "0") for name in self.advanced)

    @property
    def asked(self) -> dict[str, Any]:
        """As `quotes.of_sql` takes it, less the price."""
        sent = self.cleaned_data
        versions = {slug: sent[name] for name, slug in self._versions.items() if sent[name]}
        return {"sql": sent["sql"], "versions": versions}


def version_field(slug: str) -> str:
    return f"version-{slug}"
