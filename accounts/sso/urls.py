from django.urls import path

from accounts.sso import api, authorize, oauth_api, request_api, views

endpoints = [
    path("oauth/token", oauth_api.Token.as_view()),
    path("oauth/introspect", oauth_api.Introspect.as_view()),
    path("oauth/revoke", oauth_api.Revoke.as_view()),
    path("oauth/userinfo", oauth_api.UserInfo.as_view()),
    path("business-requests", request_api.Requests.as_view()),
    path("business-requests/<uuid:id>", request_api.OneRequest.as_view()),
    path("business-requests/<uuid:id>/amend", request_api.Amend.as_view()),
    path("business-requests/<uuid:id>/withdraw", request_api.Withdraw.as_view()),
    path("systems", api.Launcher.as_view()),
    path("systems/history", api.History.as_view()),
    path("systems/<slug:client_id>/disconnect", api.Disconnect.as_view()),
    path("partners/<slug:client_id>/registrations", api.Registrations.as_view()),
    path("partners/<slug:client_id>/registrations/end", api.EndRegistration.as_view()),
]
pages = [
    path(".well-known/oauth-authorization-server", authorize.metadata, name="oauth_metadata"),
    path("oauth/authorize", authorize.authorize, name="authorize"),
    path("systems", views.launcher, name="launcher"),
    path("systems/history", views.history, name="sign_in_history"),
    path("systems/<uuid:id>/disconnect", views.disconnect, name="disconnect_system"),
    path("partners/<uuid:id>/registration", views.registration, name="registration"),
    path("partners/<uuid:id>/registration/new", views.propose, name="propose_registration"),
    path("partners/<uuid:id>/registration/end", views.end, name="end_registration"),
]
