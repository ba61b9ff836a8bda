from django.urls import path

from release.exits.questions import api, views

endpoints = [
    path("datasets/<slug:slug>/queries", api.Ask.as_view()),
    path("datasets/<slug:slug>/queries/quote", api.Quote.as_view()),
    path("datasets/<slug:slug>/queries/dummy", api.DummyAnswer.as_view()),
    path("datasets/<slug:slug>/dummy", api.DummyRows.as_view()),
    path("answers/<uuid:id>", api.OneAnswer.as_view()),
    path("answers/<uuid:id>/losses", api.Losses.as_view()),
]
pages = [
    path("datasets/<slug:slug>/ask", views.ask, name="ask"),
    path("answers/<uuid:id>", views.answer, name="answer"),
    path("answers/<uuid:id>/<int:place>/<slug:format>", views.export, name="export_answer"),
]
