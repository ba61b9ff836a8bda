from datetime import datetime, timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from gateway import vault
from gateway.audit import log
from gateway.journal.rules import Rule, unchanged
from gateway.policies import Exempt, Expiry, Folder, Hold, Why
from release.data.datasets.erasure import CopyEraser
from release.data.datasets.policies import DAILY_VERSIONS, SNAPSHOTS, superseded
from release.exits.publications import erasure
from release.exits.publications.models import Draw, Publication, State
from release.exits.publications.states import DRAW_WORKFLOW
from release.ledger.reconciling import ChargedResult, paid

# What once left is itself a record of disclosure.
DISCLOSURES_KEPT = timedelta(days=1096)
CLOSED = (State.REJECTED, State.WITHDRAWN)


def _unneeded(cutoff: datetime) -> QuerySet[Draw]:
    """While its version can be asked about, a result is kept: the same question must get the same answer."""
    steps = ("publication.rejected", "publication.withdrawn")
    recorded = min(cutoff, timezone.now() - DISCLOSURES_KEPT)
    may_ask_again = Publication.objects.filter(state__in=[State.SUBMITTED, State.RETURNED]).values("version")
    holding = Publication.objects.filter(
        ~Q(state__in=CLOSED)
        | ~Q(version__in=superseded(cutoff))
        | Q(version__in=may_ask_again)
        | Q(id__in=log.ids_acted_on(cutoff, *steps))
        | Q(id__in=log.ids_acted_on(recorded, "publication.withdrawn"), published_at__isnull=False)
        # A withdrawal that a restore replayed has no row of its own in the log.
        | Q(published_at__gte=recorded)
    )
    return Draw.objects.filter(~Exists(holding.filter(draw=OuterRef("id"))), state=Draw.State.STORED)


def _expire_draw(draw: Draw) -> None:
    DRAW_WORKFLOW.move(draw, "expired", rows="", package="")
    vault.keep_only(draw.folder)


_UNPAID = (
    Q(draw=None, state__in=[State.REVIEW, State.PUBLISHED])
    | Q(draw__isnull=False, draw__charge=None, epsilon__gt=0)
    | Q(draw__charge__isnull=False) & ~Q(draw__charge__version_id=F("version_id"))
)
# What is exact can be checked only against the rows that it came from.
_NEEDING_ROWS = Publication.objects.filter(
    ~Q(state__in=[State.PUBLISHED, State.FAILED, *CLOSED])
    | Q(draw__state=Draw.State.COMPUTING)
    | Q(kind__in=[Publication.Kind.EXTRACT, Publication.Kind.OFFICIAL])
)

POLICIES = [
    ending(Publication, *CLOSED, also=("ground", "reason")),
    Rule(Draw, ("state",), only=lambda draw: draw.state == Draw.State.STORED, apply=unchanged),
    CopyEraser(Draw, erasure.discard_unreleased),
    Expiry("results", _("Results of releases"), Draw, "results", _unneeded, _expire_draw),
    Hold(SNAPSHOTS, Exists(Publication.objects.filter(version=OuterRef("id")))),
    Hold(SNAPSHOTS, Exists(Publication.objects.filter(further=OuterRef("id")))),
    Hold(DAILY_VERSIONS, Exists(_NEEDING_ROWS.filter(version=OuterRef("id")))),
    Hold(DAILY_VERSIONS, Exists(_NEEDING_ROWS.filter(further=OuterRef("id")))),
    Folder("draws", Draw),
    ChargedResult(Draw.objects.exclude(paid()).exclude(charge=None, approval__state="approved")),
    ChargedResult(Publication.objects.filter(_UNPAID), has_charge=False),
    Exempt(Publication, erasure=Why.RECORD, retention=Why.RECORD),
]
