from django.urls import path

from accounts.partner_admin import api, views

endpoints = [
    path("partners", api.Partners.as_view()),
    path("partners/<slug:client_id>", api.OnePartner.as_view()),
    path("partners/<slug:client_id>/secret", api.Secret.as_view()),
    path("partners/<slug:client_id>/secret/end-overlap", api.EndOverlap.as_view()),
    path("partners/<slug:client_id>/networks", api.Networks.as_view()),
    path("partners/<slug:client_id>/protection", api.Protect.as_view()),
    path("partners/<slug:client_id>/enable", api.Switch.as_view(active=True)),
    path("partners/<slug:client_id>/disable", api.Switch.as_view(active=False)),
    path("partners/<slug:client_id>/platform", api.Platform.as_view()),
]
pages = [
    path("organizations/<uuid:id>/partners/new", views.new_for_own, name="new_own_partner"),
    path("partners", views.index, name="partners"),
    path("partners/new", views.new, name="new_partner"),
    path("partners/<uuid:id>", views.detail, name="partner"),
    path("partners/<uuid:id>/rotate", views.rotate, name="rotate_secret"),
    path("partners/<uuid:id>/networks", views.networks, name="partner_networks"),
    path("partners/<uuid:id>/protection", views.protection, name="partner_protection"),
    path("partners/<uuid:id>/change", views.change, name="change_partner"),
]
