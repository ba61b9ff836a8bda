"""The catalogue in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.approvals.models import Approval
from release.access.listings.models import (
    WORDING,
    Assessment,
    Frequency,
    Grade,
    Listing,
    Openness,
    ResourceKind,
    SharingClass,
)
from release.data.registries.models import SubjectType
from release.exits.catalogue import exports, sheet
from release.exits.catalogue.entries import CatalogueEntry
from release.exits.catalogue.items import ItemType
from release.exits.catalogue.search import MAX_QUERY_LENGTH
from release.ledger.serializers import Balances


class CatalogueQuery(serializers.Serializer):
    q = serializers.CharField(
        max_length=MAX_QUERY_LENGTH,
        required=False,
        allow_blank=True,
        help_text="Words that must all be found. Chinese needs no spaces.",
    )
    kind = serializers.ChoiceField(ResourceKind.choices, required=False)
    sharing_class = serializers.ChoiceField(SharingClass.choices, required=False)
    openness = serializers.ChoiceField(Openness.choices, required=False)
    update_frequency = serializers.ChoiceField(Frequency.choices, required=False)
    grade = serializers.ChoiceField(Grade.choices, required=False)
    listed = serializers.BooleanField(required=False, allow_null=True)


class ExportQuery(CatalogueQuery):
    format = serializers.ChoiceField(list(exports.MEDIA_TYPES), default="xlsx")


class NewListing(serializers.ModelSerializer):
    """A field that is left out keeps its live value, or else its default."""

    class Meta:
        model = Listing
        fields = WORDING
        extra_kwargs = {name: {"required": False} for name in WORDING}
        validators: list[Any] = []


class LiveListing(serializers.ModelSerializer):
    class Meta:
        model = Listing
        fields = [*WORDING, "published_on", "effective_on"]


class ListingShape(LiveListing):
    author = serializers.CharField(source="author.username")
    reason = serializers.CharField(help_text="Why it was rejected.")

    class Meta(LiveListing.Meta):
        fields = [
            "id",
            "state",
            *LiveListing.Meta.fields,
            "secrecy",
            "impact",
            "author",
            "reason",
            "created_at",
        ]


class ProposedListing(ListingShape):
    approval = serializers.SerializerMethodField(help_text="To be decided under `approvals`.")

    class Meta(ListingShape.Meta):
        fields = [*ListingShape.Meta.fields, "approval"]

    @extend_schema_field(serializers.UUIDField())
    def get_approval(self, listing: Listing) -> str:
        return str(Approval.objects.get(target_id=listing.id).id)


class AssessmentShape(serializers.ModelSerializer):
    assessor = serializers.CharField(max_length=200)
    findings = serializers.CharField(max_length=4000, allow_blank=True, default="")
    author = serializers.CharField(source="author.username", read_only=True)

    class Meta:
        model = Assessment
        fields = ["id", "kind", "assessor", "assessed_on", "conclusion", "findings", "author", "created_at"]


@extend_schema_field({"oneOf": [{"type": "number"}, {"type": "string", "format": "date"}]})
class Bound(serializers.Field):
    def to_representation(self, value: Any) -> Any:
        return value


class DataItem(serializers.Serializer):
    name = serializers.CharField(help_text="As queries and answers spell it.")
    title = serializers.CharField()
    type = serializers.ChoiceField(ItemType.values)


class DataItemWithDomain(DataItem):
    is_identifier = serializers.BooleanField(help_text="No query can use an identifier.")
    minimum = Bound(allow_null=True)
    maximum = Bound(allow_null=True)
    categories = serializers.ListField(child=serializers.CharField())


class EntryShape(serializers.Serializer):
    kind = serializers.ChoiceField(ResourceKind.values)
    slug = serializers.CharField()
    name = serializers.CharField()
    abstract = serializers.CharField()
    sharing_class = serializers.ChoiceField(SharingClass.values, help_text="The class that applies.")
    conditions = serializers.ListField(child=serializers.CharField(), help_text="Conditions of use.")
    listing = LiveListing(allow_null=True, help_text="Null until one is approved.")
    data_items = DataItem(source="items", many=True, help_text="Empty while the schema is on hold.")


class ForeignKey(serializers.Serializer):
    columns = serializers.ListField(child=serializers.CharField())
    dataset = serializers.CharField(source="table")
    references = serializers.ListField(child=serializers.CharField())
    inherits = serializers.BooleanField(help_text="Whether rows take their unit from that dataset.")


class QueryTerms(serializers.Serializer):
    unit = serializers.CharField(source="schema.unit", allow_null=True, help_text="Null: a row is a person.")
    max_rows = serializers.IntegerField(source="schema.max_rows")
    approximate_rows = serializers.IntegerField(source="schema.approximate_rows", allow_null=True)
    primary_key = serializers.ListField(source="schema.primary_key", child=serializers.CharField())
    links = ForeignKey(source="schema.links", many=True)
    budget = Balances(source="budgets")


class LookupTerms(serializers.Serializer):
    subject_type = serializers.ChoiceField(SubjectType.values)
    updated_at = serializers.DateTimeField(allow_null=True)


class FullEntry(EntryShape):
    data_items = DataItemWithDomain(source="items", many=True, help_text="Empty while the schema is on hold.")
    queries = serializers.SerializerMethodField(help_text="Of a dataset whose schema is not on hold.")
    lookups = LookupTerms(source="registry", allow_null=True, help_text="Of a registry.")

    @extend_schema_field(QueryTerms(allow_null=True))
    def get_queries(self, entry: CatalogueEntry) -> Any:
        return QueryTerms(entry.dataset).data if entry.dataset and entry.shows_items else None


class SheetColumn(serializers.Serializer):
    heading = serializers.CharField(max_length=sheet.MAX_HEADING_LENGTH)
    source = serializers.ChoiceField(list(sheet.SOURCES))  # type: ignore[assignment]
    text = serializers.CharField(
        max_length=sheet.MAX_CONSTANT_LENGTH,
        allow_blank=True,
        default="",
        help_text="Of a `constant` column.",
    )


class SheetColumns(serializers.Serializer):
    columns = serializers.ListField(
        child=SheetColumn(), allow_null=True, help_text="In order. Send null to restore the standard ones."
    )
