from django.urls import path

from gateway.web import views

urlpatterns = [path("healthz", views.health, name="health")]
