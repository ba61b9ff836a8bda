from django.urls import path

from release.credentials import lookup_api

urlpatterns = [
    path("api/v1/lookups", lookup_api.Lookups.as_view()),
    path("api/v1/lookups/batch", lookup_api.BatchLookups.as_view()),
    path("api/v1/receipts", lookup_api.Receipts.as_view()),
    path("api/v1/receipts/check", lookup_api.CheckReceipt.as_view()),
]
