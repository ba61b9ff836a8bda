import re
from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def forget(apps: Any, _schema_editor: Any) -> None:
    petitions = apps.get_model("subjects", "Petition").objects
    deleted_since = petitions.filter(
        subject=OuterRef("subject"), kind="deletion", state="done", closed_at__gte=OuterRef("created_at")
    )
    closed = petitions.filter(Exists(deleted_since)).exclude(state__in=["submitted", "accepted"])
    for petition in closed:
        firm, person = petition.organization, petition.requester
        own = [firm.credit_code] if firm else [person.name, person.phone]
        naming = re.compile("|".join([r"\d{17}[\dXx]|\d{15}", *map(re.escape, filter(None, own))]))
        approvals = apps.get_model("approvals", "Approval").objects.filter(target_id=petition.id)
        levels = apps.get_model("approvals", "Level").objects.filter(approval__in=approvals)
        for row in (petition, *approvals, *levels):
            row.reason = naming.sub("***", row.reason or "")
            row.save(update_fields=["reason"])
    # Sealing a blank needs the keys, which a new installation has yet to make.
    if closed.exists():
        closed.update(details="", outcome="")


class Migration(migrations.Migration):
    dependencies = [("subjects", "0001_initial"), ("approvals", "0001_initial")]
    operations = [migrations.RunPython(forget, migrations.RunPython.noop)]
