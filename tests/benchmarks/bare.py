"""What lookups are measured against: a DRF view with one indexed SELECT and one INSERT, and no middleware.

It searches the product's own table, under the product's database settings.
"""

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.urls import path

from gateway.settings.database import DATABASES

settings.configure(
    DATABASES=DATABASES,
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_PERMISSION_CLASSES": [],
        "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

from rest_framework.response import Response  # noqa: E402
from rest_framework.views import APIView  # noqa: E402


class Credential(models.Model):  # noqa: DJ008
    subject_index = models.CharField(max_length=40)

    class Meta:
        app_label = "credentials"


class Log(models.Model):  # noqa: DJ008
    subject = models.CharField(max_length=40)
    holds = models.BooleanField()

    class Meta:
        app_label = "bare"


class Lookup(APIView):
    def post(self, request):
        index = request.data["index"]
        holds = Credential.objects.filter(subject_index=index).exists()
        Log.objects.create(subject=index, holds=holds)
        return Response({"holds": holds})


urlpatterns = [path("lookups", Lookup.as_view())]
application = get_wsgi_application()
