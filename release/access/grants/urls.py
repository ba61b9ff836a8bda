from django.urls import path

from release.access.grants import api, views

endpoints = [
    path("grants", api.Grants.as_view()),
    path("grants/overdue", api.Overdue.as_view()),
    path("grants/<uuid:id>", api.OneGrant.as_view()),
    path("grants/<uuid:id>/approve", api.Approve.as_view()),
    path("grants/<uuid:id>/reject", api.Reject.as_view()),
    path("grants/<uuid:id>/return", api.Return.as_view()),
    path("grants/<uuid:id>/extend", api.Extend.as_view()),
    path("grants/<uuid:id>/amend", api.Amend.as_view()),
    path("grants/<uuid:id>/platform-number", api.Number.as_view()),
    path("grants/<uuid:id>/suspend", api.Suspend.as_view()),
    path("grants/<uuid:id>/resume", api.Resume.as_view()),
    path("grants/<uuid:id>/end", api.End.as_view()),
]
pages = [
    path("datasets/<slug:slug>/apply", views.apply_for_dataset, name="apply_for_dataset"),
    path("grants", views.index, name="grants"),
    path("grants/new", views.apply_for_lookups, name="apply_for_lookups"),
    path("grants/overdue", views.overdue, name="overdue_grants"),
    path("grants/<uuid:id>", views.detail, name="grant"),
    path("grants/<uuid:id>/amend", views.amend, name="amend_grant"),
]
