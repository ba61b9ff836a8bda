from django.urls import path

from accounts.administration import api, views

endpoints = [
    path("users", api.Accounts.as_view()),
    path("users/<uuid:id>", api.OneAccount.as_view()),
    path("users/<uuid:id>/withdraw-verification", api.WithdrawVerification.as_view()),
    path("users/<uuid:id>/reset", api.ProposeReset.as_view()),
]
pages = [
    path("users", views.index, name="users"),
    path("users/new", views.new, name="new_staff"),
    path("users/<uuid:id>", views.detail, name="user"),
    path("users/<uuid:id>/change", views.change, name="change_user"),
    path("users/<uuid:id>/reset", views.reset, name="reset_user"),
]
