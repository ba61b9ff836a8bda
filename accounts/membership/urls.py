from django.urls import path

from accounts.membership import api, views

endpoints = [
    path("me/memberships", api.OwnMemberships.as_view()),
    path("me/invitations", api.OwnInvitations.as_view()),
    path("me/invitations/<uuid:id>/accept", api.Accept.as_view()),
    path("me/invitations/<uuid:id>/decline", api.Decline.as_view()),
    path("organizations/directory", api.Directory.as_view()),
    path("organizations/in-care", api.InCare.as_view()),
    path("organizations/claims", api.Claims.as_view()),
    path("organizations/<uuid:id>", api.Unit.as_view()),
    path("organizations/<uuid:id>/units", api.Units.as_view()),
    path("organizations/<uuid:id>/rename", api.Rename.as_view()),
    path("organizations/<uuid:id>/dissolve", api.Dissolve.as_view()),
    path("organizations/<uuid:id>/members", api.Members.as_view()),
    path("organizations/<uuid:id>/join", api.Apply.as_view()),
    path("organizations/<uuid:id>/invitations", api.Invitations.as_view()),
    path("organizations/<uuid:id>/invitations/<uuid:invitation_id>/cancel", api.CancelInvitation.as_view()),
    path("memberships/<uuid:id>/delegate", api.Delegate.as_view()),
    path("memberships/<uuid:id>/withdraw", api.Withdraw.as_view()),
    path("memberships/<uuid:id>/appoint", api.Appoint.as_view()),
    path("memberships/<uuid:id>/end", api.End.as_view()),
]
pages = [
    path("organizations", views.index, name="organizations"),
    path("organizations/acting", views.act_for, name="act_for"),
    path("organizations/directory", views.directory, name="organization_directory"),
    path("organizations/invitations/<uuid:id>", views.answer, name="answer_invitation"),
    path("organizations/members/<uuid:id>", views.member, name="member"),
    path("organizations/members/<uuid:id>/change", views.change_member, name="change_member"),
    path("organizations/<uuid:id>", views.detail, name="organization"),
    path("organizations/<uuid:id>/join", views.apply, name="join_organization"),
    path("organizations/<uuid:id>/change", views.change_unit, name="change_unit"),
    path("organizations/<uuid:id>/units/new", views.new_unit, name="new_unit"),
    path("organizations/<uuid:id>/invitations", views.invitations, name="invitations"),
    path(
        "organizations/<uuid:id>/invitations/<uuid:invitation_id>/cancel",
        views.cancel_invitation,
        name="cancel_invitation",
    ),
]
