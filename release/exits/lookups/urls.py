from django.urls import path

from release.exits.lookups import api, bulk_api, bulk_views, views

endpoints = [
    path("lookups", api.Lookups.as_view()),
    path("lookups/batch", api.BatchLookups.as_view()),
    path("receipts", api.Receipts.as_view()),
    path("receipts/check", api.CheckReceipt.as_view()),
    path("bulk-lookups", bulk_api.BulkLookups.as_view()),
    path("bulk-lookups/<uuid:id>", bulk_api.OneBulkLookup.as_view()),
    path("bulk-lookups/<uuid:id>/cancel", bulk_api.CancelBulkLookup.as_view()),
    path("bulk-lookups/<uuid:id>/download", bulk_api.BulkAnswers.as_view()),
]
pages = [
    path("registries/<slug:slug>", views.registry, name="registry"),
    path("receipts", views.index, name="receipts"),
    path("audit/receipt", views.check, name="receipt"),
    path("bulk-lookups", bulk_views.index, name="bulk_lookups"),
    path("bulk-lookups/<uuid:id>", bulk_views.detail, name="bulk_lookup"),
    path("bulk-lookups/<uuid:id>/cancel", bulk_views.cancel, name="cancel_bulk_lookup"),
    path("bulk-lookups/<uuid:id>/download", bulk_views.download, name="bulk_answers"),
]
BUSIEST = True
