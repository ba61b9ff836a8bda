from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, operation
from release.data.datasets.permissions import dataset_named
from release.data.sources import actions, syncing
from release.data.sources.models import Into, Mode, Pace, Source, Sync


def _optional(length: int, help_text: str) -> serializers.CharField:
    return serializers.CharField(max_length=length, allow_blank=True, default="", help_text=help_text)


class SourceTerms(serializers.Serializer):
    connection = serializers.CharField(max_length=40, help_text="The slug of one that is offered to you.")
    table = _optional(300, "A table or a view, as `name` or `schema.name`.")
    query = _optional(10_000, "Or one SELECT statement.")
    mode = serializers.ChoiceField(Mode.choices, default=Mode.WHOLE)
    order_column = _optional(200, "When a row changed, or the order of an exchange table's entries.")
    flag_column = _optional(200, "Says whether a row is deleted.")
    delete_flag = _optional(40, "The flag of a deletion, unless the flags are I, U and D.")
    key_columns = serializers.ListField(
        child=serializers.CharField(max_length=200),
        max_length=10,
        default=list,
        help_text="If the target's own key does not tell the source's rows apart.",
    )
    pace = serializers.ChoiceField(Pace.choices, default=Pace.DAILY)
    hour = serializers.IntegerField(min_value=0, max_value=23, default=2)
    quiet_days = serializers.IntegerField(
        min_value=1,
        max_value=1000,
        allow_null=True,
        default=None,
        help_text="Alerts its steward after this many days without a change.",
    )


class NewSource(SourceTerms):
    into = serializers.ChoiceField(Into.choices)
    target = serializers.SlugField(max_length=80, help_text="A dataset, a registry or an archive's section.")
    name = _optional(200, "Of an archive's list, or a new dataset's title.")


class SyncShape(serializers.ModelSerializer):
    counts = serializers.JSONField(help_text="`rows` and `deleted` that were sent, and whether `whole`.")
    error = serializers.SerializerMethodField()

    class Meta:
        model = Sync
        fields = ["id", "state", "is_scheduled", "created_at", "counts", "made", "error"]

    def get_error(self, sync: Sync) -> dict[str, Any] | None:
        return stored_problem(sync.problem)


class SourceShape(NewSource):
    id = serializers.UUIDField()
    state = serializers.ChoiceField(Source.State.choices)
    steward = serializers.CharField(source="steward.username")
    due_at = serializers.DateTimeField()
    trouble = serializers.CharField(help_text="`failed`, `held`, `stale`, `quiet`, or blank.")
    last_sync = SyncShape(source="syncs.first", allow_null=True)


class LastScheduledSync(serializers.Serializer):
    scheduled_on = serializers.DateField(allow_null=True)


def settled(actor: Any, id: UUID) -> Source:
    source = get_object_or_404(actions.visible(actor), id=id)
    if source.is_owed:
        syncing.settle(source)
    return source


class Sources(Endpoint):
    @operation(Role.STEWARD, response=Paged(SourceShape), operation_id="sources_list")
    def get(self) -> object:
        """Those of your datasets, and of all registries and archives."""
        return actions.visible(self.actor)

    @operation(Role.STEWARD, body=NewSource, response=SourceShape, status=201)
    def post(self) -> object:
        """Follow a table or a query. The first sync begins at once."""
        return actions.follow(actor=self.actor, **self.body)


class OneSource(Endpoint):
    @operation(Role.STEWARD, response=SourceShape)
    def get(self, id: UUID) -> object:
        """One source, with its last sync."""
        return settled(self.actor, id)

    @operation(Role.STEWARD, body=SourceTerms, response=SourceShape, operation_id="sources_change")
    def post(self, id: UUID) -> object:
        """Replace all its terms."""
        return actions.change(actor=self.actor, source=settled(self.actor, id), **self.body)


class Syncs(Endpoint):
    @operation(Role.STEWARD, response=Paged(SyncShape))
    def get(self, id: UUID) -> object:
        """Its history, the latest first."""
        return settled(self.actor, id).syncs.all()

    @operation(Role.STEWARD, response=SyncShape, status=202)
    def post(self, id: UUID) -> object:
        """Sync now."""
        return actions.sync_now(actor=self.actor, source=settled(self.actor, id))


class Pause(Endpoint):
    @operation(Role.STEWARD, response=SourceShape)
    def post(self, id: UUID) -> object:
        """Stop its schedule."""
        actions.pause(actor=self.actor, source=(source := settled(self.actor, id)))
        return source


class Resume(Endpoint):
    @operation(Role.STEWARD, response=SourceShape)
    def post(self, id: UUID) -> object:
        """Start its schedule again."""
        actions.resume(actor=self.actor, source=(source := settled(self.actor, id)))
        return source


class End(Endpoint):
    @operation(Role.STEWARD, response=SourceShape)
    def post(self, id: UUID) -> object:
        """Stop following for good. The data stays."""
        actions.end(actor=self.actor, source=(source := settled(self.actor, id)))
        return source


class DatasetSync(Endpoint):
    @operation(LOGGED_IN, response=LastScheduledSync)
    def get(self, slug: str) -> object:
        """The date of a dataset's last scheduled sync, whatever that found."""
        source = Source.following(Into.DATASET, dataset_named(self.actor, slug).slug).first()
        return {"scheduled_on": source and source.scheduled_on}
