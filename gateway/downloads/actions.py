"""Getting a file for a caller, who waits for it. Call it outside a transaction, once they may have it."""

import json
import time
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone, translation

from gateway import keys, vault
from gateway.downloads import building
from gateway.downloads.models import StoredFile
from gateway.errors import Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Actor
from gateway.web import callers, rates
from gateway.web.files import Content

# Under the proxy's 300.
WAIT_SECONDS = 280
LOOK_EVERY_SECONDS = 0.2
BUILDS_AN_HOUR = 120


class NotReady(Refusal):
    status = 503


def _order(actor: Actor, key: str, **terms: Any) -> StoredFile:
    too_many = Message("You can have %(limit)s different large files written an hour.", limit=BUILDS_AN_HOUR)
    rates.take(callers.key(actor), rates.Limit(BUILDS_AN_HOUR, rates.HOUR, "too_many_files", too_many))
    with transaction.atomic():
        file, is_new = StoredFile.objects.get_or_create(key=key, defaults=terms)
        if is_new:
            jobs.enqueue(building.BUILD.name, file.id)
    return file


def _finished(id: UUID) -> StoredFile:
    give_up = time.monotonic() + WAIT_SECONDS
    while file := StoredFile.objects.defer("recipe").filter(id=id).first():
        if file.parts or file.problem:
            return file
        if time.monotonic() > give_up or callers.has_left():
            raise NotReady("file_not_ready", Message("The file is still being written. Ask for it again."))
        time.sleep(LOOK_EVERY_SECONDS)
    raise building.outdated()


def fetch(
    *,
    actor: Actor,
    builder: building.Builder,
    recipe: dict[str, Any],
    seconds: float,
    owner_id: UUID | None = None,
    source: str = "",
    depends_on: object = None,
) -> Content:
    """`seconds` is roughly how long it takes to write, and a quick one is written here and not kept.

    The same recipe, language, `source` and `depends_on` get the same file. See `StoredFile` for the rest.
    """
    if seconds <= settings.QUICK_FILE_SECONDS:
        return Content.of(b"".join(builder.pieces(recipe)))
    terms = {
        "builder": builder.name,
        "recipe": recipe,
        "language": translation.get_language(),
        "source": source,
    }
    key = keys.forms_of("download", json.dumps([terms, depends_on], sort_keys=True, default=str))[0]
    stored = StoredFile.objects.defer("recipe").filter(key=key)
    file = stored.first()
    if file and not all(map(default_storage.exists, file.parts or ())):
        building.remove(stored)
        file = None
    file = _finished((file or _order(actor, key, owner_id=owner_id, **terms)).id)
    if problem := file.problem:
        building.remove(stored)
        refusal = Refusal(problem["code"], Message.from_json(problem["message"]), field=problem["field"])
        refusal.status = problem["status"]
        raise refusal
    stored.update(used_at=timezone.now())
    return Content(map(vault.get, file.parts or ()), file.size, file.sm3)
