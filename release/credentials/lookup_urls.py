from django.urls import path

from release.credentials import admission_views, lookup_api, receipt_views, views
from release.credentials import api as registry_api

api = [
    path("lookups", lookup_api.Lookups.as_view()),
    path("lookups/batch", lookup_api.BatchLookups.as_view()),
    path("receipts", lookup_api.Receipts.as_view()),
    path("receipts/check", lookup_api.CheckReceipt.as_view()),
    path("imports/<uuid:id>/choices", registry_api.Choose.as_view()),
    path("registries/<slug:slug>/complete", registry_api.AcceptLosses.as_view()),
    path("admitted-codes", admission_views.AdmittedCodes.as_view()),
    path("admitted-codes/<uuid:id>/withdraw", admission_views.WithdrawCode.as_view()),
]
pages = [
    path("receipts", receipt_views.index, name="receipts"),
    path("registries/<slug:slug>/complete", views.accept_losses, name="accept_losses"),
    path("admitted-codes", admission_views.index, name="admitted_codes"),
    path("admitted-codes/<uuid:id>/withdraw", admission_views.withdraw, name="withdraw_code"),
]
urlpatterns = [*(path(f"api/v1/{route.pattern}", route.callback) for route in api), *pages]
