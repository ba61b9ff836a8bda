from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.home.sections import Section
from gateway.manifests import Receiver, ticking
from gateway.policies import lapsing
from gateway.web.navigation import MenuItem
from release.access.subjects import permissions as subjects
from release.access.subjects.models import Proof
from release.oversight.subject_rights import deletion, list_rows, policies, proofs, requests, staff, views

MANIFEST = [
    *requests.KINDS.values(),
    Receiver(approvals.decided, requests.keep_reason),
    deletion.ERASE,
    *list_rows.MANIFEST,
    Receiver(ticking, deletion.resume),
    lapsing(Proof, kept=proofs.KEPT),
    MenuItem(5, "subjects", _("My data"), subjects.has_subjects),
    MenuItem(45, "petitions", _("Subjects' requests")),
    Section(22, "subject_rights/queue_section.html", staff.home_section),
    Section(40, "subject_rights/home_section.html", views.home_section),
    *policies.POLICIES,
]
