from django.urls import path

from release.exits.catalogue import api, dataset_views, views

ENTRY = "catalogue/<slug:kind>/<slug:slug>"

endpoints = [
    path("catalogue", api.Catalogue.as_view()),
    path("catalogue/export", api.Export.as_view()),
    path("catalogue/columns", api.Columns.as_view()),
    path(ENTRY, api.OneEntry.as_view()),
    path(f"{ENTRY}/assessments", api.Assessments.as_view()),
    path(f"{ENTRY}/listings", api.Listings.as_view()),
    path(f"{ENTRY}/withdraw", api.Withdraw.as_view()),
]
pages = [
    path("datasets/<slug:slug>", dataset_views.dataset, name="dataset"),
    path("datasets", views.catalogue, name="catalogue"),
    path("catalogue/columns", views.columns, name="sheet_columns"),
    path("catalogue/export/<slug:format>", views.export, name="export_catalogue"),
    path(ENTRY, views.entry, name="entry"),
    path(f"{ENTRY}/history", views.history, name="listing_history"),
    path(f"{ENTRY}/assess", views.assess, name="assess"),
    path(f"{ENTRY}/write", views.write, name="write_listing"),
    path(f"{ENTRY}/withdraw", views.withdraw, name="withdraw_listing"),
]
