from django.urls import path

from release.surveys import api as endpoints
from release.surveys import respondent_views, views

api = [
    path("surveys", endpoints.Surveys.as_view()),
    path("surveys/<uuid:id>", endpoints.OneSurvey.as_view()),
    path("surveys/<uuid:id>/plan", endpoints.Plan.as_view()),
    *(
        path(f"surveys/<uuid:id>/{name}", endpoints.Step.as_view(step=step))
        for name, step in views.STEPS.items()
    ),
    path("surveys/<uuid:id>/open", endpoints.Open.as_view()),
    path("surveys/<uuid:id>/extend", endpoints.Extend.as_view()),
    path("surveys/<uuid:id>/close", endpoints.Close.as_view()),
    path("surveys/<uuid:id>/choice", endpoints.Choice.as_view()),
    path("surveys/<uuid:id>/responses", endpoints.Responses.as_view()),
    path("surveys/<uuid:id>/batches", endpoints.Batches.as_view()),
    path("surveys/<uuid:id>/rounds/<int:number>", endpoints.Results.as_view()),
    path("surveys/<uuid:id>/rounds/<int:number>/download", endpoints.Export.as_view()),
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
