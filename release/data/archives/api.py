from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.api import Endpoint, PageQuery, page_of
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

RECORDS = page_of(serializers.ArchiveRecordShape(), "ArchiveRecord")


class Overview(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.ArchiveShape)
    def get(self, request: Request, **whose: UUID) -> Response:
        """An archive's index, its trend and its parts."""
        subject = permissions.subject_at(self.actor, **whose)
        return self.show(serializers.ArchiveShape, reading.read_overview(actor=self.actor, subject=subject))


class Records(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[serializers.RecordsQuery, PageQuery], responses=RECORDS)
    def get(self, request: Request, **whose: UUID) -> Response:
        """An archive's records, latest year first."""
        subject = permissions.subject_at(self.actor, **whose)
        section = SECTIONS.get(self.valid(serializers.RecordsQuery, request.query_params).get("section", ""))
        records = reading.read_records(actor=self.actor, subject=subject, section=section)
        return self.paged(records, serializers.ArchiveRecordShape)


class Openings(Endpoint):
    @admit(Role.STEWARD)
    @extend_schema(request=serializers.Opening, responses={201: serializers.OpenedShape})
    def post(self, request: Request) -> Response:
        """Open someone's archive for 30 minutes. It is logged under the subject, with the purpose."""
        sent = self.valid(serializers.Opening)
        opening = reading.open_archive(actor=self.actor, archive=archive_named(sent.pop("archive")), **sent)
        return self.show(serializers.OpenedShape, opening, 201)


class Sections(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(
        parameters=[PageQuery], responses=page_of(serializers.ArchiveSectionShape(), "ArchiveSection")
    )
    def get(self, request: Request) -> Response:
        """The sections, with their columns and what earns points."""
        return self.paged(list(SECTIONS.values()), serializers.ArchiveSectionShape)


class Template(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(
        parameters=[serializers.TemplateQuery],
        responses={(200, MEDIA_TYPES[kind]): OpenApiTypes.BINARY for kind in sheets.FORMATS},
    )
    def get(self, request: Request, section: str) -> HttpResponse:
        """An empty spreadsheet for the section."""
        kind = self.valid(serializers.TemplateQuery, request.query_params)["format"]
        return attachment(sheets.template(section_named(section), kind), f"{section}.{kind}")


def feeding_of(section: Section) -> type[Endpoint]:
    """Each section has its own endpoint, so that the OpenAPI file can give its columns."""

    class SendRecords(Endpoint):
        itemized = "records"

        @admit(LOGGED_IN)
        @extend_schema(request=serializers.feed_request(section), responses=serializers.FeedShape)
        def post(self, request: Request) -> Response:
            """Add, replace or remove the caller's records by their ids. A repeat changes nothing."""
            permissions.check_may_feed(self.actor, section)
            feed = feeding.send_records(
                actor=self.actor, section=section, **self.valid(serializers.RecordsSent)
            )
            return self.show(serializers.FeedShape, feed)

    return SendRecords


class SendFile(Endpoint):
    parser_classes = [MultiPartParser]

    @admit(LOGGED_IN, uploads=True)
    @extend_schema(request=serializers.ArchiveFile, responses={202: serializers.FeedShape})
    def post(self, request: Request, section: str) -> Response:
        """Feed a spreadsheet. Its result comes under `archives/feeds`."""
        fed = section_named(section)
        permissions.check_may_feed(self.actor, fed)  # Before the body is read.
        sent = self.valid(serializers.ArchiveFile)
        feed = feeding.send_file(actor=self.actor, section=fed, upload=take_upload(sent), **sent)
        return self.show(serializers.FeedShape, feed, 202)


class Feeds(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.FeedShape(), "Feed"))
    def get(self, request: Request) -> Response:
        """A business system's own feeds, or all of them for a steward."""
        return self.paged(permissions.visible_feeds(self.actor), serializers.FeedShape)


class OneFeed(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.FeedShape)
    def get(self, request: Request, id: UUID) -> Response:
        """What a feed changed, or its faulty rows."""
        return self.show(
            serializers.FeedShape, get_object_or_404(permissions.visible_feeds(self.actor), id=id)
        )


class RemoveList(Endpoint):
    @admit(Role.STEWARD)
    @extend_schema(request=None, responses=serializers.FeedShape)
    def post(self, request: Request, id: UUID) -> Response:
        """Remove every record that this feed's list holds in its section, by a new feed."""
        feed = get_object_or_404(permissions.visible_feeds(self.actor), id=id)
        return self.show(serializers.FeedShape, feeding.remove_list(actor=self.actor, feed=feed))


class Feeders(Endpoint):
    @admit(*permits.OVERSEERS)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.FeederShape(), "Feeder"))
    def get(self, request: Request) -> Response:
        """Which systems may feed which sections."""
        return self.paged(Permit.objects.select_related("partner"), serializers.FeederShape)

    @admit(Role.STEWARD)
    @extend_schema(request=serializers.FeederProposal, responses={201: serializers.FeederShape})
    def post(self, request: Request) -> Response:
        """Propose that a system feed some sections. An approver decides it under `approvals`."""
        permit = permits.propose(actor=self.actor, **self.valid(serializers.FeederProposal))
        return self.show(serializers.FeederShape, permit, 201)


class EndFeeder(Endpoint):
    @admit(*permits.OVERSEERS)
    @extend_schema(request=serializers.FeederEnding, responses=serializers.FeederShape)
    def post(self, request: Request, id: UUID) -> Response:
        """End a system's leave, or withdraw its proposal."""
        permit = get_object_or_404(Permit, id=id)
        permits.end(actor=self.actor, permit=permit, **self.valid(serializers.FeederEnding))
        return self.show(serializers.FeederShape, permit)


class Weights(Endpoint):
    @admit(LOGGED_IN)
    @extend_schema(responses=serializers.IndexWeights)
    def get(self, request: Request, archive: str) -> Response:
        """The weights of the `person` or the `organization` index."""
        return Response({"weights": indexes.weights_of(archive_named(archive))})

    @admit(Role.STEWARD)
    @extend_schema(request=serializers.IndexWeights, responses=serializers.IndexWeights)
    def post(self, request: Request, archive: str) -> Response:
        """Set the weights. Every index and trend follows at once."""
        indexes.set_weights(
            actor=self.actor, archive=archive_named(archive), **self.valid(serializers.IndexWeights)
        )
        return self.get(request, archive)


class Compilations(Endpoint):
    @admit(Role.STEWARD)
    @extend_schema(parameters=[PageQuery], responses=page_of(serializers.CompilationShape(), "Compilation"))
    def get(self, request: Request) -> Response:
        """The dataset versions made from the archives."""
        return self.paged(
            Compilation.objects.select_related("dataset", "version"), serializers.CompilationShape
        )

    @admit(Role.STEWARD)
    @extend_schema(request=serializers.CompilationOrder, responses={202: serializers.CompilationShape})
    def post(self, request: Request) -> Response:
        """Make a dataset version from an archive or a section. The first time makes the dataset."""
        sent: dict[str, Any] = self.valid(serializers.CompilationOrder)
        sent["table"] = TABLES[sent["table"]]
        return self.show(serializers.CompilationShape, compiling.request(actor=self.actor, **sent), 202)


class OneCompilation(Endpoint):
    @admit(Role.STEWARD)
    @extend_schema(responses=serializers.CompilationShape)
    def get(self, request: Request, id: UUID) -> Response:
        """How far a version has got."""
        return self.show(serializers.CompilationShape, get_object_or_404(Compilation, id=id))
