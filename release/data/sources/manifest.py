from datetime import timedelta

from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from gateway.journal.rules import Rule
from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Folder, Why, lapsing
from gateway.web.navigation import MenuItem
from release.data.connections.actions import offered_to
from release.data.sources import syncing, views
from release.data.sources.models import Source, Sync

MANIFEST = [
    syncing.SYNC,
    Receiver(ticking, syncing.on_tick),
    MenuItem(18, "sources", _("Data sources"), lambda user: offered_to(user).exists()),
    Section(16, "sources/home_section.html", views.home_section),
    Folder(Source.FOLDER, Source),
    Rule(Source, ("state",), only=lambda source: source.state != Source.State.ACTIVE),
    lapsing(Sync, "created_at", timedelta(days=400)),
    Exempt(Source, erasure="It keeps only hashes and keyed indexes, to tell which rows have changed."),
    Exempt(Source, retention=Why.IN_USE),
    Exempt(Sync, replay=Why.NO_RIGHT, erasure=Why.NO_SUBJECT, retention=Why.TIDIED),
    Exempt(Source, Sync, reconciliation=Why.NO_RESULT),
]
