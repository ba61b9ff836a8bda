from django.urls import path

from release.archives import api as endpoints
from release.archives import staff_views, views
from release.archives.sections import SECTIONS

WHOSE = {
    "own_archive": "archives/me",
    "organization_archive": "archives/organizations/<uuid:organization>",
    "opened_archive": "archives/openings/<uuid:opening>",
}

api = [
    *(path(address, endpoints.Overview.as_view()) for address in WHOSE.values()),
    *(path(f"{address}/records", endpoints.Records.as_view()) for address in WHOSE.values()),
    path("archives/openings", endpoints.Openings.as_view()),
    path("archives/sections", endpoints.Sections.as_view()),
    *(
        path(f"archives/sections/{name}/records", endpoints.feeding_of(section).as_view())
        for name, section in SECTIONS.items()
    ),
    path("archives/sections/<slug:section>/files", endpoints.SendFile.as_view()),
    path("archives/sections/<slug:section>/template", endpoints.Template.as_view()),
    path("archives/feeds", endpoints.Feeds.as_view()),
    path("archives/feeds/<uuid:id>", endpoints.OneFeed.as_view()),
    path("archives/feeds/<uuid:id>/remove-list", endpoints.RemoveList.as_view()),
    path("archives/feeders", endpoints.Feeders.as_view()),
    path("archives/feeders/<uuid:id>/end", endpoints.EndFeeder.as_view()),
    path("archives/indexes/<slug:archive>/weights", endpoints.Weights.as_view()),
    path("archives/compilations", endpoints.Compilations.as_view()),
    path("archives/compilations/<uuid:id>", endpoints.OneCompilation.as_view()),
]
pages = [
    path("archives", views.index, name="archives"),
    *(path(address, views.archive, name=name) for name, address in WHOSE.items()),
    path("archives/openings", staff_views.open_archive, name="open_archive"),
    path("archives/sections/<slug:name>/files", staff_views.send_file, name="send_archive_file"),
    path("archives/sections/<slug:name>/template", staff_views.template, name="archive_template"),
    path("archives/feeds", staff_views.feeds, name="archive_feeds"),
    path("archives/feeds/<uuid:id>", staff_views.feed, name="archive_feed"),
    path("archives/feeders", staff_views.feeders, name="archive_feeders"),
    path("archives/feeders/new", staff_views.new_feeder, name="new_archive_feeder"),
    path("archives/feeders/<uuid:id>/end", staff_views.end_feeder, name="end_archive_feeder"),
    path("archives/indexes/<slug:name>", views.formula, name="archive_formula"),
    path("archives/indexes/<slug:name>/weights", staff_views.weights, name="archive_weights"),
    path("archives/compilations", staff_views.datasets, name="archive_compilations"),
    path("archives/compilations/<uuid:id>", staff_views.compilation, name="archive_compilation"),
]
