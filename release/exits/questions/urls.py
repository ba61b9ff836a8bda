from django.urls import path

from release.exits.questions import api, regression_api, regression_views, sql_api, sql_views, views

endpoints = [
    path("datasets/<slug:slug>/queries", api.Ask.as_view()),
    path("datasets/<slug:slug>/queries/quote", api.Quote.as_view()),
    path("datasets/<slug:slug>/queries/dummy", api.DummyAnswer.as_view()),
    path("datasets/<slug:slug>/dummy", api.DummyRows.as_view()),
    path("answers/<uuid:id>", api.OneAnswer.as_view()),
    path("answers/<uuid:id>/losses", api.Losses.as_view()),
    path("sql", sql_api.Ask.as_view()),
    path("sql/quote", sql_api.Quote.as_view()),
    path("sql/tables", sql_api.Tables.as_view()),
    path("sql/answers", sql_api.History.as_view()),
    path("sql/answers/<uuid:id>", sql_api.OneAnswer.as_view()),
    path("sql/answers/<uuid:id>/download", sql_api.Download.as_view()),
    path("datasets/<slug:slug>/regressions", regression_api.Ask.as_view()),
    path("datasets/<slug:slug>/regressions/quote", regression_api.Quote.as_view()),
    path("regressions", regression_api.History.as_view()),
    path("regressions/<uuid:id>", regression_api.OneAnswer.as_view()),
    path("regressions/<uuid:id>/download", regression_api.Download.as_view()),
]
pages = [
    path("sql", sql_views.editor, name="sql"),
    path("sql/shuzha.py", sql_views.client, name="sql_client"),
    path("sql/<uuid:id>", sql_views.answer, name="sql_answer"),
    path("sql/<uuid:id>/<slug:format>", sql_views.download, name="sql_download"),
    path("datasets/<slug:slug>/ask", views.ask, name="ask"),
    path("answers/<uuid:id>", views.answer, name="answer"),
    path("answers/<uuid:id>/<int:place>/<slug:format>", views.export, name="export_answer"),
    path("datasets/<slug:slug>/regress", regression_views.ask, name="regress"),
    path("regressions/<uuid:id>", regression_views.answer, name="regression"),
    path("regressions/<uuid:id>/<slug:format>", regression_views.download, name="regression_download"),
]
