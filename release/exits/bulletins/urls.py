from django.urls import path

from release.exits.bulletins import api, builder, views

endpoints = [
    path("datasets/<slug:slug>/bulletin-proposal", api.Proposal.as_view()),
    path("publications/<uuid:id>/rerun", api.Rerun.as_view()),
]
pages = [
    path("bulletins", views.index, name="bulletins"),
    path("datasets/<slug:slug>/bulletins/new", builder.start, name="new_bulletin"),
    path("bulletins/drafts/<uuid:id>", builder.overview, name="bulletin_draft"),
    path("bulletins/drafts/<uuid:id>/tables/<int:number>", builder.table, name="bulletin_table"),
    path("bulletins/drafts/<uuid:id>/tables/new/<slug:kind>", builder.table, name="new_bulletin_table"),
    path("publications/<uuid:id>/again", views.again, name="bulletin_again"),
]
