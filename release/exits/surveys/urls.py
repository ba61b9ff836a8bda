from django.urls import path

from release.exits.surveys import api, respondent_views, views

endpoints = [
    path("surveys", api.Surveys.as_view()),
    path("surveys/<uuid:id>", api.OneSurvey.as_view()),
    path("surveys/<uuid:id>/plan", api.Plan.as_view()),
    *(path(f"surveys/<uuid:id>/{name}", api.Step.as_view(step=step)) for name, step in views.STEPS.items()),
    path("surveys/<uuid:id>/open", api.Open.as_view()),
    path("surveys/<uuid:id>/extend", api.Extend.as_view()),
    path("surveys/<uuid:id>/close", api.Close.as_view()),
    path("surveys/<uuid:id>/choice", api.Choice.as_view()),
    path("surveys/<uuid:id>/responses", api.Responses.as_view()),
    path("surveys/<uuid:id>/batches", api.Batches.as_view()),
    path("surveys/<uuid:id>/rounds/<int:number>", api.Results.as_view()),
    path("surveys/<uuid:id>/rounds/<int:number>/download", api.Export.as_view()),
]
pages = [
    path("surveys", views.index, name="surveys"),
    path("surveys/new", views.write, name="new_survey"),
    path("surveys/<uuid:id>", views.detail, name="survey"),
    path("surveys/<uuid:id>/terms", views.write, name="survey_terms"),
    path("surveys/<uuid:id>/questions/new/<slug:kind>", views.question, name="new_question"),
    path("surveys/<uuid:id>/questions/<slug:kind>/<slug:key>", views.question, name="survey_question"),
    path("surveys/<uuid:id>/respond", respondent_views.respond, name="respond"),
    path("surveys/<uuid:id>/rounds/<int:number>", views.results, name="survey_results"),
    path("surveys/<uuid:id>/rounds/<int:number>/<slug:format>", views.export, name="survey_export"),
]
