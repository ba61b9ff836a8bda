from django.urls import path

from release.credentials import lookup_api, receipt_views

api = [
    path("lookups", lookup_api.Lookups.as_view()),
    path("lookups/batch", lookup_api.BatchLookups.as_view()),
    path("receipts", lookup_api.Receipts.as_view()),
    path("receipts/check", lookup_api.CheckReceipt.as_view()),
]
pages = [path("receipts", receipt_views.index, name="receipts")]
urlpatterns = [*(path(f"api/v1/{route.pattern}", route.callback) for route in api), *pages]
