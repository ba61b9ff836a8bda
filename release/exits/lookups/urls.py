from django.urls import path

from release.exits.lookups import api, receipt_views, registry_views

endpoints = [
    path("lookups", api.Lookups.as_view()),
    path("lookups/batch", api.BatchLookups.as_view()),
    path("receipts", api.Receipts.as_view()),
    path("receipts/check", api.CheckReceipt.as_view()),
]
pages = [
    path("registries/<slug:slug>", registry_views.registry, name="registry"),
    path("receipts", receipt_views.index, name="receipts"),
    path("audit/receipt", receipt_views.check, name="receipt"),
]
BUSIEST = True
