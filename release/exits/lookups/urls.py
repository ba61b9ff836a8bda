from django.urls import path

from release.exits.lookups import api, views

endpoints = [
    path("lookups", api.Lookups.as_view()),
    path("lookups/batch", api.BatchLookups.as_view()),
    path("receipts", api.Receipts.as_view()),
    path("receipts/check", api.CheckReceipt.as_view()),
]
pages = [
    path("registries/<slug:slug>", views.registry, name="registry"),
    path("receipts", views.index, name="receipts"),
    path("audit/receipt", views.check, name="receipt"),
]
BUSIEST = True
