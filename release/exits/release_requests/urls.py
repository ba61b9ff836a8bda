from django.urls import path

from release.exits.release_requests import views

pages = [
    path("publications/<uuid:id>/amend", views.amend, name="amend_publication"),
    path("datasets/<slug:slug>/release", views.choose_method, name="choose_method"),
    path("datasets/<slug:slug>/release/<slug:method_name>", views.new, name="new_publication"),
]
