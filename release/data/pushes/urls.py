from django.urls import path

from release.data.pushes import api, views

endpoints = [
    path("pushes/<slug:into>/<slug:target>/rows", api.SendRows.as_view()),
    path("pushes/<slug:into>/<slug:target>/files", api.SendFile.as_view()),
    path("pushes/<uuid:id>", api.OnePush.as_view()),
    path("push-permits", api.Permits.as_view()),
    path("push-permits/<uuid:id>/pushes", api.PermitsPushes.as_view()),
    path("push-permits/<uuid:id>/end", api.EndPermit.as_view()),
]
pages = [
    path("push-permits", views.index, name="push_permits"),
    path("push-permits/new", views.new, name="new_push_permit"),
    path("push-permits/<uuid:id>", views.detail, name="push_permit"),
]
