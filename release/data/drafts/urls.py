from django.urls import path

from release.data.drafts import views

pages = [
    path("new-dataset", views.upload, name="new_dataset"),
    path("drafts/<uuid:id>", views.columns, name="draft"),
    path("drafts/<uuid:id>/values", views.domains, name="draft_domains"),
]
