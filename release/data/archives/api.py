from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes

from gateway.roles import Role
from gateway.web.access import LOGGED_IN
from gateway.web.api import Endpoint, Paged, UploadEndpoint, operation
from gateway.web.files import MEDIA_TYPES, attachment
from release.data.archives import (
    compiling,
    feeding,
    indexes,
    permissions,
    permits,
    reading,
    serializers,
    sheets,
)
from release.data.archives.models import Compilation, Permit
from release.data.archives.sections import SECTIONS, Section, archive_named, section_named
from release.data.archives.tables import TABLES
from release.data.uploads import take_upload


class Overview(Endpoint):
    @operation(LOGGED_IN, response=serializers.ArchiveShape)
    def get(self, **whose: UUID) -> object:
        """An archive's index, its trend and its parts."""
        subject = permissions.subject_at(self.actor, **whose)
        return reading.read_overview(actor=self.actor, subject=subject)


class Records(Endpoint):
    @operation(LOGGED_IN, query=serializers.RecordsQuery, response=Paged(serializers.ArchiveRecordShape))
    def get(self, **whose: UUID) -> object:
        """An archive's records, latest year first."""
        subject = permissions.subject_at(self.actor, **whose)
        section = SECTIONS.get(self.query.get("section", ""))
        return reading.read_records(actor=self.actor, subject=subject, section=section)


class Openings(Endpoint):
    @operation(Role.STEWARD, body=serializers.Opening, response=serializers.OpenedShape, status=201)
    def post(self) -> object:
        """Open someone's archive for 30 minutes. It is logged under the subject, with the purpose."""
        sent = self.body
        return reading.open_archive(actor=self.actor, archive=archive_named(sent.pop("archive")), **sent)


class Sections(Endpoint):
    @operation(LOGGED_IN, response=Paged(serializers.ArchiveSectionShape))
    def get(self) -> object:
        """The sections, with their columns and what earns points."""
        return list(SECTIONS.values())


class Template(Endpoint):
    @operation(
        LOGGED_IN,
        query=serializers.TemplateQuery,
        response={(200, MEDIA_TYPES[kind]): OpenApiTypes.BINARY for kind in sheets.FORMATS},
    )
    def get(self, section: str) -> HttpResponse:
        """An empty spreadsheet for the section."""
        kind = self.query["format"]
        return attachment(sheets.template(section_named(section), kind), f"{section}.{kind}")


def feeding_of(section: Section) -> type[Endpoint]:
    """Each section has its own endpoint, so that the OpenAPI file can give its columns."""

    class SendRecords(Endpoint):
        itemized = "records"

        @operation(LOGGED_IN, body=serializers.feed_request(section), response=serializers.FeedShape)
        def post(self) -> object:
            """Add, replace or remove the caller's records by their ids. A repeat changes nothing."""
            permissions.check_may_feed(self.actor, section)
            return feeding.send_records(
                actor=self.actor, section=section, **self.valid(serializers.RecordsSent)
            )

    return SendRecords


class SendFile(UploadEndpoint):
    @operation(
        LOGGED_IN, body=serializers.ArchiveFile, response=serializers.FeedShape, status=202, uploads=True
    )
    def post(self, section: str) -> object:
        """Feed a spreadsheet. Its result comes under `archives/feeds`."""
        fed = section_named(section)
        permissions.check_may_feed(self.actor, fed)  # Before the body is read.
        sent = self.body
        return feeding.send_file(actor=self.actor, section=fed, upload=take_upload(sent), **sent)


class Feeds(Endpoint):
    @operation(LOGGED_IN, response=Paged(serializers.FeedShape))
    def get(self) -> object:
        """A business system's own feeds, or all of them for a steward."""
        return permissions.visible_feeds(self.actor)


class OneFeed(Endpoint):
    @operation(LOGGED_IN, response=serializers.FeedShape)
    def get(self, id: UUID) -> object:
        """What a feed changed, or its faulty rows."""
        return get_object_or_404(permissions.visible_feeds(self.actor), id=id)


class RemoveList(Endpoint):
    @operation(Role.STEWARD, response=serializers.FeedShape)
    def post(self, id: UUID) -> object:
        """Remove every record that this feed's list holds in its section, by a new feed."""
        feed = get_object_or_404(permissions.visible_feeds(self.actor), id=id)
        return feeding.remove_list(actor=self.actor, feed=feed)


class ConfirmFeed(Endpoint):
    @operation(Role.STEWARD, response=serializers.FeedShape, status=202)
    def post(self, id: UUID) -> object:
        """Apply a feed that is held because it would remove very many records."""
        feed = get_object_or_404(permissions.visible_feeds(self.actor), id=id)
        feeding.confirm(actor=self.actor, feed=feed)
        return feed


class DiscardFeed(Endpoint):
    @operation(Role.STEWARD, response=serializers.FeedShape)
    def post(self, id: UUID) -> object:
        """Discard a held feed."""
        feed = get_object_or_404(permissions.visible_feeds(self.actor), id=id)
        feeding.discard(actor=self.actor, feed=feed)
        return feed


class Feeders(Endpoint):
    @operation(*permits.OVERSEERS, response=Paged(serializers.FeederShape))
    def get(self) -> object:
        """Which systems may feed which sections."""
        return Permit.objects.select_related("partner")

    @operation(Role.STEWARD, body=serializers.FeederProposal, response=serializers.FeederShape, status=201)
    def post(self) -> object:
        """Propose that a system feed some sections. An approver decides it under `approvals`."""
        return permits.propose(actor=self.actor, **self.body)


class EndFeeder(Endpoint):
    @operation(*permits.OVERSEERS, body=serializers.FeederEnding, response=serializers.FeederShape)
    def post(self, id: UUID) -> object:
        """End a system's leave, or withdraw its proposal."""
        permit = get_object_or_404(Permit, id=id)
        permits.end(actor=self.actor, permit=permit, **self.body)
        return permit


class Weights(Endpoint):
    @operation(LOGGED_IN, response=serializers.IndexWeights)
    def get(self, archive: str) -> object:
        """The weights of the `person` or the `organization` index."""
        return {"weights": indexes.weights_of(archive_named(archive))}

    @operation(Role.STEWARD, body=serializers.IndexWeights, response=serializers.IndexWeights)
    def post(self, archive: str) -> object:
        """Set the weights. Every index and trend follows at once."""
        indexes.set_weights(actor=self.actor, archive=archive_named(archive), **self.body)
        return {"weights": indexes.weights_of(archive_named(archive))}


class Compilations(Endpoint):
    @operation(Role.STEWARD, response=Paged(serializers.CompilationShape))
    def get(self) -> object:
        """The dataset versions made from the archives."""
        return Compilation.objects.select_related("dataset", "version")

    @operation(
        Role.STEWARD, body=serializers.CompilationOrder, response=serializers.CompilationShape, status=202
    )
    def post(self) -> object:
        """Make a dataset version from an archive or a section. The first time makes the dataset."""
        sent: dict[str, Any] = self.body
        sent["table"] = TABLES[sent["table"]]
        return compiling.request(actor=self.actor, **sent)


class OneCompilation(Endpoint):
    @operation(Role.STEWARD, response=serializers.CompilationShape)
    def get(self, id: UUID) -> object:
        """How far a version has got."""
        return get_object_or_404(Compilation, id=id)
