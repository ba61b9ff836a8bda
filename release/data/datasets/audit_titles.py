from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import column_of
from release.data.datasets.models import Dataset, Mode

AREAS = [(140, "dataset", _("Datasets"))]
ACTIONS = {
    "budget.cohorts_declared": _("Cohorts declared"),
    "dataset.created": _("Dataset created"),
    "dataset.replaced": _("Empty dataset replaced"),
    "dataset.uploaded": _("File uploaded"),
    "dataset.preview_read": _("First true rows read"),
    "dataset.size_declared": _("Rough size declared public"),
    "dataset.unit_named": _("Primary key named as the unit"),
    "dataset.relinked": _("Rows linked to their parent's new version"),
    "dataset.relink_failed": _("Rows could not be linked to their parent's new version"),
    "dataset.schema_confirmed": _("Schema confirmed"),
    "dataset.population_changed": _("Dataset moved to another population"),
    "dataset.import_failed": _("Import failed"),
    "dataset.version_ready": _("Version imported"),
    "dataset.version_discarded": _("Import discarded"),
    "dataset.version_superseded": _("Import overtaken by a later file"),
    "dataset.version_held": _("Version held because it does not fit"),
    "dataset.version_accepted": _("Held version accepted"),
    "dataset.population_joined": _("Dataset joined a population that it overlaps"),
    "dataset.population_separated": _("Dataset kept apart from a population that it overlaps"),
    "dataset.revision_proposed": _("Revision of the schema proposed"),
    "dataset.revised": _("Schema revised"),
    "dataset.removed": _("Empty dataset removed"),
}
DETAILS = {
    "dataset": _("Dataset"),
    "number": _("Version number"),
    "population": _("Population"),
    "columns": _("Columns"),
    "column": _("Column"),
    "unit": _("One person is told by"),
    "approximate_rows": _("Rough number of rows"),
    "official_rows": _("Official number of rows"),
    "sources": _("Sources"),
    "grouping": _("Cohorts by"),
    "limit": _("Limit"),
    "mode": _("What to do with it"),
}
VALUES = {
    "dataset": column_of(Dataset, "title", by="slug"),
    "sources": column_of(Dataset, "title", by="slug"),
    "unit": {"row": _("Each row is one person")},
    "mode": dict(Mode.choices),
    "code": {
        "ambiguous_values": _("Values can be read in two ways"),
        "empty_file": _("The file is empty"),
        "file_too_large": _("The file is too large"),
        "invalid_key": _("A key is blank or repeated"),
        "invalid_revision": _("The schema is invalid"),
        "invalid_rows": _("Some rows have errors"),
        "invalid_schema": _("The schema is invalid"),
        "invalid_unit": _("A person's identifier is blank or wrong"),
        "key_in_use": _("A key is blank or repeated"),
        "missing_column": _("A column is missing"),
        "no_such_row": _("The header row does not exist"),
        "no_such_sheet": _("The sheet does not exist"),
        "ragged_row": _("A row does not fit the header"),
        "repeated_column": _("A column is repeated"),
        "too_many_records": _("Too many records"),
        "too_many_rows": _("Too many rows"),
        "unreadable_column": _("A column cannot be read"),
        "unreadable_file": _("The file cannot be read"),
    },
}
OBJECTS = {"dataset": _("Dataset"), "version": _("Version")}
NAMES = {"dataset": column_of(Dataset, "title")}
DATASETS = {"dataset": column_of(Dataset, "slug")}


def _column_titles(slug: str) -> dict[str, str]:
    # Some entries hold the title.
    dataset = Dataset.objects.filter(slug=slug).first() or Dataset.objects.filter(title=slug).first()
    return {field.name: field.label for field in dataset.schema.fields} if dataset else {}


COLUMNS = _column_titles
