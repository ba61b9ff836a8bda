from django.urls import path

from release.exits.publications import api, views

endpoints = [
    path("publications/<uuid:id>/amend", api.Amend.as_view()),
    path("publications", api.Publications.as_view()),
    path("publications/quote", api.Quotes.as_view()),
    path("publications/<uuid:id>", api.OnePublication.as_view()),
    *(
        path(f"publications/<uuid:id>/{name}", api.Decide.as_view(step=step))
        for name, step in views.STEPS.items()
    ),
    path("publications/<uuid:id>/withdraw", api.Withdraw.as_view()),
    path("publications/<uuid:id>/review", api.Review.as_view()),
    path("publications/<uuid:id>/download", api.Download.as_view()),
    path("publications/<uuid:id>/rows", api.Rows.as_view()),
    path("datasets/<slug:slug>/advice", api.Advice.as_view()),
    path("signing-key", api.SigningKey.as_view(), name="signing_key"),
    path("signing-keys", api.SigningKeys.as_view()),
]
pages = [
    path("publications/<uuid:id>", views.detail, name="publication"),
    path("publications/<uuid:id>/download/<slug:format>", views.download, name="download"),
    path("publications/<uuid:id>/rows", views.rows, name="published_rows"),
]
