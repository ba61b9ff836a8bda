from django.urls import path

from gateway.monitoring import views

pages = [
    path("healthz", views.health, name="health"),
    path("readyz", views.ready),
    path("metrics", views.metrics),
]
