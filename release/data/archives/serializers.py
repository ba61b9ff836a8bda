"""What the archives' endpoints take and give."""

from typing import Any

from drf_spectacular.utils import extend_schema_field, inline_serializer
from rest_framework import serializers

from gateway.translation import say, stored_problem
from release.data.archives import feeding, sheets, validation
from release.data.archives.columns import Choice, Column, Number, Year
from release.data.archives.models import Compilation, Feed, Permit, Work
from release.data.archives.permissions import OPEN_FOR
from release.data.archives.reading import Overview, Purpose
from release.data.archives.sections import ARCHIVES, SECTIONS, Section
from release.data.archives.tables import TABLES
from release.data.uploads import SheetUpload
from release.ledger.serializers import Amount
from release.tables.limits import MAX_ROWS

SOURCE_HELP = "For a steward: the name of the list. A business system leaves it out."


def _field(column: Column, required: bool) -> serializers.Field:
    options: dict[str, Any] = {"required": required, "allow_null": not column.required}
    options["help_text"] = f"{column.title.english} ({column.title.chinese})."
    if isinstance(column, Choice):
        return serializers.ChoiceField(list(column.named), **options)
    if isinstance(column, Number) and not column.whole:
        return serializers.FloatField(**options)
    return (serializers.IntegerField if isinstance(column, Number | Year) else serializers.CharField)(
        **options
    )


def feed_request(section: Section) -> Any:
    """For the OpenAPI file. `validation.check_all` judges the records, as it does a spreadsheet's."""
    name = section.name.title().replace("-", "")
    fields = {
        column.name: _field(column, column is validation.ID) for column in validation.columns_of(section)
    }
    needed = ", ".join(f"`{column.name}`" for column in validation.columns_of(section) if column.required)
    note = f"At most {feeding.MAX_RECORDS}. Each needs {needed}; a removal needs `id` and `action`."
    records = inline_serializer(f"{name}Entry", fields, many=True, help_text=note)
    source = serializers.CharField(required=False, help_text=SOURCE_HELP)
    return inline_serializer(f"{name}Feed", {"source": source, "records": records})


class RecordsSent(serializers.Serializer):
    source = serializers.CharField(max_length=200, allow_blank=True, default="")  # type: ignore[assignment]
    records = serializers.ListField(child=serializers.DictField(), allow_empty=False)


class ArchiveFile(SheetUpload):
    source = serializers.CharField(  # type: ignore[assignment]
        max_length=200, allow_blank=True, required=False, help_text=SOURCE_HELP
    )


class TemplateQuery(serializers.Serializer):
    format = serializers.ChoiceField(sheets.FORMATS, default="xlsx")


class RecordsQuery(serializers.Serializer):
    section = serializers.ChoiceField(list(SECTIONS), required=False)


class ArchiveOptionShape(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    factor = serializers.FloatField()


class ArchiveColumnShape(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    heading = serializers.CharField(source="title.chinese")
    required = serializers.BooleanField()  # type: ignore[assignment]
    hint = serializers.SerializerMethodField()
    options = ArchiveOptionShape(many=True, required=False)
    per_point = serializers.IntegerField(required=False, help_text="So much earns a point. 0: it earns none.")

    def get_hint(self, column: Column) -> str:
        return say(column.hint)


class ArchiveSectionShape(serializers.Serializer):
    name = serializers.CharField()
    archive = serializers.ChoiceField(list(ARCHIVES), source="archive.name")
    title = serializers.CharField()
    annual = serializers.BooleanField()
    half = serializers.IntegerField(help_text="The points at which the section scores 50.")
    columns = ArchiveColumnShape(many=True)


class IndexPartShape(serializers.Serializer):
    section = serializers.CharField(source="section.name")
    title = serializers.CharField(source="section.title")
    records = serializers.IntegerField()
    points = serializers.FloatField()
    score = serializers.FloatField()
    weight = serializers.IntegerField()
    contribution = serializers.FloatField()


class IndexYearShape(serializers.Serializer):
    year = serializers.IntegerField()
    index = serializers.FloatField()


class ArchiveShape(serializers.Serializer):
    archive = serializers.ChoiceField(list(ARCHIVES), source="archive.name")
    year = serializers.IntegerField()
    index = serializers.FloatField(help_text="From 0 to 100.")
    trend = serializers.SerializerMethodField()
    sections = IndexPartShape(many=True, source="parts")

    @extend_schema_field(IndexYearShape(many=True))
    def get_trend(self, overview: Overview) -> Any:
        return [{"year": year, "index": index} for year, index in overview.trend.items()]


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "number"}]})
class Cell(serializers.JSONField):
    pass


class ArchiveRecordShape(serializers.Serializer):
    section = serializers.CharField(source="section_name")
    source = serializers.CharField()  # type: ignore[assignment]
    id = serializers.CharField(source="particulars.id", help_text="The source's own.")
    values = serializers.DictField(child=Cell(allow_null=True), help_text="By the section's columns.")
    updated_at = serializers.DateTimeField()


class Opening(serializers.Serializer):
    archive = serializers.ChoiceField(list(ARCHIVES))
    subject = serializers.CharField(max_length=100, help_text="An ID number or a credit code.")
    purpose = serializers.ChoiceField(Purpose.choices)


class OpenedShape(serializers.Serializer):
    id = serializers.UUIDField(source="reference")
    closes_at = serializers.SerializerMethodField()

    @extend_schema_field(serializers.DateTimeField)
    def get_closes_at(self, event: Any) -> Any:
        return serializers.DateTimeField().to_representation(event.at + OPEN_FOR)


class ArchiveProblemShape(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField()
    details = serializers.ListField(child=serializers.CharField())


class WorkShape(serializers.Serializer):
    id = serializers.UUIDField()
    state = serializers.ChoiceField(Work.values)
    problem = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()

    @extend_schema_field(ArchiveProblemShape(allow_null=True))
    def get_problem(self, work: Feed | Compilation) -> Any:
        return stored_problem(work.problem)


class Said(serializers.CharField):
    def to_representation(self, value: Any) -> str:
        return say(value)


class FeedSkippedShape(serializers.Serializer):
    row = serializers.IntegerField()
    reason = Said()


class FeedReadingShape(serializers.Serializer):
    sheet = serializers.CharField(allow_null=True)
    ignored_columns = serializers.ListField(child=serializers.CharField())
    skipped = FeedSkippedShape(many=True)


class FeedShape(WorkShape):
    section = serializers.CharField(source="section_name")
    source = serializers.CharField()  # type: ignore[assignment]
    counts = inline_serializer(
        "FeedCounts", {outcome: serializers.IntegerField() for outcome in feeding.OUTCOMES}, allow_null=True
    )
    reading = FeedReadingShape(allow_null=True)


class FeederProposal(serializers.Serializer):
    client_id = serializers.CharField(max_length=40)
    sections = serializers.ListField(child=serializers.ChoiceField(list(SECTIONS)), allow_empty=False)


class FeederEnding(serializers.Serializer):
    remove_records = serializers.BooleanField(default=False, help_text="All that it fed. For a steward.")


class FeederShape(serializers.Serializer):
    id = serializers.UUIDField()
    partner = serializers.CharField(source="partner.name")
    client_id = serializers.CharField(source="partner.client_id")
    sections = serializers.ListField(child=serializers.CharField(), source="section_names")
    state = serializers.ChoiceField(Permit.State.values)
    created_at = serializers.DateTimeField()


class IndexWeights(serializers.Serializer):
    weights = serializers.DictField(child=serializers.IntegerField(), help_text="0 to 100, for each section.")


class CompilationOrder(serializers.Serializer):
    table = serializers.ChoiceField(
        list(TABLES), help_text="Once its dataset exists, another name, population or budget is refused."
    )
    slug = serializers.SlugField(max_length=80, required=False)
    population = serializers.CharField(max_length=80, required=False)
    epsilon = Amount(required=False, help_text="5 unless given.")
    delta = Amount(required=False, help_text="1e-6 unless given.")
    approximate_rows = serializers.IntegerField(min_value=1, max_value=MAX_ROWS, required=False)


class CompilationShape(WorkShape):
    table = serializers.CharField(source="table_name")
    dataset = serializers.CharField(source="dataset.slug", allow_null=True)
    version_state = serializers.CharField(
        source="version.state", allow_null=True, help_text="`ready` at last, or `preview` if it is held."
    )
