"""A subject's deletion, in the answers that bulk lookups keep. What has been downloaded has left."""

from django.db import transaction
from django.db.models import QuerySet

from gateway.audit.models import Event
from gateway.errors import Refusal
from gateway.messages import Message
from gateway.workflow import lock
from release.data.suppression import files
from release.exits.lookups import bulk
from release.exits.lookups.bulk_files import Line
from release.exits.lookups.models import BULK, BulkLookup

# Neither says whose data, or why.
ROW_REMOVED = Refusal("answer_removed", Message("This answer is no longer kept. Ask again."))
FILE_REMOVED = Refusal(
    "answers_removed", Message("A registry was corrected, so these answers are no longer kept. Ask again.")
)


def _strike(job: BulkLookup, events: QuerySet[Event]) -> None:
    """The other rows stay, since they may have taken days of the grant's quota."""
    receipts = set(events.filter(receipt__isnull=False).values_list("receipt__text", flat=True))
    for part in job.parts.all() if receipts else ():
        lines = [Line(*line) for line in part.lines]
        for at, line in enumerate(lines):
            if line.told and line.told.get("receipt") in receipts:
                job.yes -= line.told["holds"]
                job.no -= not line.told["holds"]
                job.refused += 1
                lines[at] = line._replace(id="", name="", told=ROW_REMOVED.to_json())
                job.parts.filter(id=part.id).update(lines=lines)
    job.save(update_fields=["yes", "no", "refused"])


def by_tokens(tokens: set[str]) -> None:
    """It runs once their records have gone, so no part that begins later can tell of them."""
    # Read first: a part under way has logged nothing yet, and the job's lock waits for it.
    ids = list(BulkLookup.objects.filter(state=BulkLookup.State.ANSWERING).values_list("id", flat=True))
    asked = Event.objects.filter(subject__in=tokens, detail__has_key="bulk")
    ids += {detail["bulk"] for detail in asked.values_list("detail", flat=True)}
    for job in BulkLookup.objects.filter(id__in=ids):
        with transaction.atomic():
            lock(job)
            events = asked.filter(detail__bulk=str(job.id))
            if job.state == BulkLookup.State.ANSWERING:
                _strike(job, events)
            elif BULK.allows(job, "expired") and events.exists():
                job.problem = FILE_REMOVED.to_json()
                bulk.expire(job)
        # After the commit, and also if an earlier attempt died here.
        if job.state == BulkLookup.State.EXPIRED:
            files.purge(job.folder, [])
