from django.urls import path

from accounts.approvals import actions, api, setting_views, views

endpoints = [
    path("approvals", api.Queue.as_view()),
    path("approvals/mine", api.Mine.as_view()),
    path("approvals/vacant", api.Vacancies.as_view()),
    path("approvals/topics", api.Topics.as_view()),
    path("approvals/chains", api.Chains.as_view()),
    path("approvals/chains/<uuid:id>/remove", api.RemoveChain.as_view()),
    path("approvals/stand-ins", api.StandIns.as_view()),
    path("approvals/stand-ins/<uuid:id>/end", api.EndStandIn.as_view()),
    path("approvals/<uuid:id>", api.OneApproval.as_view()),
    path("approvals/<uuid:id>/approve", api.Decision.as_view(decide=actions.approve)),
    path("approvals/<uuid:id>/reject", api.Decision.as_view(decide=actions.reject)),
    path("approvals/<uuid:id>/return", api.Decision.as_view(decide=actions.send_back)),
    path("approvals/<uuid:id>/amend", api.Amend.as_view()),
    path("approvals/<uuid:id>/withdraw", api.Withdraw.as_view()),
    path("approvals/<uuid:id>/hand-over", api.HandOver.as_view()),
]
pages = [
    path("approvals", views.queue, name="approvals"),
    path("approvals/mine", views.mine, name="my_requests"),
    path("approvals/vacant", views.vacant, name="vacant_levels"),
    path("approvals/chains", setting_views.list_chains, name="chains"),
    path("approvals/chains/new/<slug:topic>", setting_views.new_chain, name="new_chain"),
    path("approvals/chains/<uuid:id>", setting_views.replace_chain, name="replace_chain"),
    path("approvals/chains/<uuid:id>/remove", setting_views.remove_chain, name="remove_chain"),
    path("approvals/stand-ins", setting_views.list_stand_ins, name="stand_ins"),
    path("approvals/stand-ins/<uuid:id>/end", setting_views.end_stand_in, name="end_stand_in"),
    path("approvals/<uuid:id>", views.detail, name="approval"),
    path("approvals/<uuid:id>/amend", views.amend, name="amend_approval"),
    path("approvals/<uuid:id>/hand-over", views.hand_over, name="hand_over"),
]
