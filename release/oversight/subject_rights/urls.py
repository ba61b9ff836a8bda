from django.urls import path

from release.access.subjects.models import Petition
from release.oversight.subject_rights import api, consent_api, consent_views, staff, views

OWN = "subjects/<slug:whose>"

endpoints = [
    path("subjects", api.Subjects.as_view()),
    path(OWN, api.Overview.as_view()),
    path(f"{OWN}/disclosures", api.Disclosures.as_view()),
    path(f"{OWN}/export", api.Export.as_view()),
    path(f"{OWN}/consents", consent_api.OwnConsents.as_view()),
    path(f"{OWN}/consents/<uuid:id>/give", consent_api.OwnWord.as_view(gives=True)),
    path(f"{OWN}/consents/<uuid:id>/withdraw", consent_api.OwnWord.as_view(gives=False)),
    path(f"{OWN}/requests", api.Petitions.as_view()),
    path(f"{OWN}/requests/<uuid:id>", api.OnePetition.as_view()),
    path(f"{OWN}/requests/<uuid:id>/withdraw", api.WithdrawPetition.as_view()),
    path(f"{OWN}/readmit", api.Readmit.as_view()),
    path(f"{OWN}/proofs", api.Proofs.as_view()),
    path(f"{OWN}/proofs/<uuid:id>/revoke", api.RevokeProof.as_view()),
    path("proofs/check", api.CheckProof.as_view()),
    path("subject-requests", staff.Queue.as_view()),
    path("subject-requests/<uuid:id>", staff.Handle.as_view()),
    path("subject-requests/<uuid:id>/complete", staff.Complete.as_view()),
    path("grants/<uuid:id>/consents", consent_api.Record.as_view()),
    path("grants/<uuid:id>/consents/import", consent_api.RecordSheet.as_view()),
    path("grants/<uuid:id>/consents/search", consent_api.OnFile.as_view()),
]
pages = [
    path("subjects", views.index, name="subjects"),
    path(OWN, views.overview, name="subject"),
    path(f"{OWN}/disclosures", views.all_disclosures, name="disclosures"),
    path(f"{OWN}/export", views.download, name="export_own_data"),
    path(f"{OWN}/consents", consent_views.index, name="consents"),
    path(f"{OWN}/consents/<uuid:id>", consent_views.decide, name="decide_consent"),
    *(path(f"{OWN}/{kind}", views.ask, {"kind": kind}, name=f"ask_for_{kind}") for kind in Petition.Kind),
    path(f"{OWN}/requests/<uuid:id>", views.petition, name="petition"),
    path(f"{OWN}/readmit", views.readmit, name="readmit"),
    path(f"{OWN}/prove/<slug:slug>", views.make_proof, name="make_proof"),
    path(f"{OWN}/proofs/<uuid:id>", views.proof, name="proof"),
    path("proof/<slug:code>", views.open_proof, name="open_proof"),
    path("subject-requests", staff.index, name="petitions"),
    path("subject-requests/<uuid:id>", staff.detail, name="handle_petition"),
    path("grants/<uuid:id>/consents", consent_views.record, name="record_consents"),
]
