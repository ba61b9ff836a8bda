from django.urls import path

from release.exits.exact import api, views

endpoints = [
    path("datasets/<slug:slug>/declarations", api.Declarations.as_view()),
    path("declarations/<uuid:id>", api.OneDeclaration.as_view()),
    path("declarations/<uuid:id>/approve", api.Decide.as_view(approves=True)),
    path("declarations/<uuid:id>/reject", api.Decide.as_view(approves=False)),
    path("declarations/<uuid:id>/revoke", api.Revoke.as_view()),
    path("datasets/<slug:slug>/versions/<uuid:id>/send", api.SendFile.as_view()),
    path("datasets/<slug:slug>/exact/rows", api.DeclaredRows.as_view()),
    path("datasets/<slug:slug>/exact/download", api.DeclaredFile.as_view()),
]
pages = [
    path("datasets/<slug:slug>/declare", views.propose, name="propose_declaration"),
    path("declarations/<uuid:id>", views.detail, name="declaration"),
    path("list-files/<uuid:id>", views.list_file, name="list_file"),
    path("datasets/<slug:slug>/exact", views.rows, name="exact_rows"),
    path("datasets/<slug:slug>/exact/ask", views.ask, name="ask_exactly"),
]
