from django.urls import path

from release.data.registries import admitted_code_views, api, views

endpoints = [
    path("registries", api.Registries.as_view()),
    path("registries/<slug:slug>/imports", api.Imports.as_view()),
    path("registries/<slug:slug>/search", api.FindRecords.as_view()),
    path("registries/<slug:slug>/records", api.Correct.as_view()),
    path("registries/<slug:slug>/records/<int:id>", api.Correct.as_view()),
    path("registries/<slug:slug>/records/<int:id>/remove", api.Remove.as_view()),
    path("imports/<uuid:id>", api.OneImport.as_view()),
    path("imports/<uuid:id>/rows", api.ImportRows.as_view()),
    *(
        path(f"imports/<uuid:id>/{name}", api.ImportStep.as_view(step=step))
        for name, step in views.STEPS.items()
    ),
    path("imports/<uuid:id>/choices", api.Choose.as_view()),
    path("registries/<slug:slug>/complete", api.AcceptLosses.as_view()),
    path("admitted-codes", admitted_code_views.AdmittedCodes.as_view()),
    path("admitted-codes/<uuid:id>/withdraw", admitted_code_views.WithdrawCode.as_view()),
]
pages = [
    path("registries", views.index, name="registries"),
    path("new-registry", views.new_type, name="new_registry"),
    path("registries/changes/<uuid:id>", views.change, name="change"),
    path("registries/changes/<uuid:id>/report", views.report, name="change_report"),
    path("registries/<slug:slug>/template", views.template, name="registry_template"),
    path("registries/<slug:slug>/import", views.new_import, name="new_import"),
    path("registries/<slug:slug>/records/new", views.record, name="new_record"),
    path("registries/<slug:slug>/records/<int:id>", views.record, name="record"),
    path("registries/<slug:slug>/complete", views.accept_losses, name="accept_losses"),
    path("admitted-codes", admitted_code_views.index, name="admitted_codes"),
    path("admitted-codes/<uuid:id>/withdraw", admitted_code_views.withdraw, name="withdraw_code"),
]
