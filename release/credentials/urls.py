from django.urls import path

from release.credentials import admission_views, receipt_views, views
from release.credentials import api as registry_api

api = [
    path("registries", registry_api.Registries.as_view()),
    path("registries/<slug:slug>/imports", registry_api.Imports.as_view()),
    path("registries/<slug:slug>/search", registry_api.FindRecords.as_view()),
    path("registries/<slug:slug>/records", registry_api.Correct.as_view()),
    path("registries/<slug:slug>/records/<int:id>", registry_api.Correct.as_view()),
    path("registries/<slug:slug>/records/<int:id>/remove", registry_api.Remove.as_view()),
    path("imports/<uuid:id>", registry_api.OneImport.as_view()),
    path("imports/<uuid:id>/rows", registry_api.ImportRows.as_view()),
    *(
        path(f"imports/<uuid:id>/{name}", registry_api.ImportStep.as_view(step=step))
        for name, step in views.STEPS.items()
    ),
    path("imports/<uuid:id>/choices", registry_api.Choose.as_view()),
    path("registries/<slug:slug>/complete", registry_api.AcceptLosses.as_view()),
    path("admitted-codes", admission_views.AdmittedCodes.as_view()),
    path("admitted-codes/<uuid:id>/withdraw", admission_views.WithdrawCode.as_view()),
]
pages = [
    path("registries", views.index, name="registries"),
    path("new-registry", views.new_type, name="new_registry"),
    path("registries/changes/<uuid:id>", views.change, name="change"),
    path("registries/changes/<uuid:id>/report", views.report, name="change_report"),
    path("registries/<slug:slug>", views.registry, name="registry"),
    path("registries/<slug:slug>/template", views.template, name="registry_template"),
    path("registries/<slug:slug>/import", views.new_import, name="new_import"),
    path("registries/<slug:slug>/records/new", views.record, name="new_record"),
    path("registries/<slug:slug>/records/<int:id>", views.record, name="record"),
    path("receipts", receipt_views.index, name="receipts"),
    path("registries/<slug:slug>/complete", views.accept_losses, name="accept_losses"),
    path("admitted-codes", admission_views.index, name="admitted_codes"),
    path("admitted-codes/<uuid:id>/withdraw", admission_views.withdraw, name="withdraw_code"),
    path("audit/receipt", receipt_views.check, name="receipt"),
]
