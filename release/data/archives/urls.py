from django.urls import path

from release.data.archives import api, sections, staff_views, views

WHOSE = {
    "own_archive": "archives/me",
    "organization_archive": "archives/organizations/<uuid:organization>",
    "opened_archive": "archives/openings/<uuid:opening>",
}

endpoints = [
    *(path(address, api.Overview.as_view()) for address in WHOSE.values()),
    *(path(f"{address}/records", api.Records.as_view()) for address in WHOSE.values()),
    path("archives/openings", api.Openings.as_view()),
    path("archives/sections", api.Sections.as_view()),
    *(
        path(f"archives/sections/{name}/records", api.feeding_of(section).as_view())
        for name, section in sections.SECTIONS.items()
    ),
    path("archives/sections/<slug:section>/files", api.SendFile.as_view()),
    path("archives/sections/<slug:section>/template", api.Template.as_view()),
    path("archives/feeds", api.Feeds.as_view()),
    path("archives/feeds/<uuid:id>", api.OneFeed.as_view()),
    path("archives/feeds/<uuid:id>/remove-list", api.RemoveList.as_view()),
    path("archives/feeds/<uuid:id>/confirm", api.ConfirmFeed.as_view()),
    path("archives/feeds/<uuid:id>/discard", api.DiscardFeed.as_view()),
    path("archives/feeders", api.Feeders.as_view()),
    path("archives/feeders/<uuid:id>/end", api.EndFeeder.as_view()),
    path("archives/indexes/<slug:archive>/weights", api.Weights.as_view()),
    path("archives/compilations", api.Compilations.as_view()),
    path("archives/compilations/<uuid:id>", api.OneCompilation.as_view()),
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
