from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def forget(apps: Any, _schema_editor: Any) -> None:
    petitions = apps.get_model("subjects", "Petition").objects
    deleted_since = petitions.filter(
        subject=OuterRef("subject"), kind="deletion", state="done", closed_at__gte=OuterRef("created_at")
    )
    closed = petitions.filter(Exists(deleted_since)).exclude(state__in=["submitted", "accepted"])
    # Sealing a blank needs the keys, which a new installation has yet to make.
    if closed.exists():
        closed.update(details="", outcome="")


class Migration(migrations.Migration):
    dependencies = [("subjects", "0001_initial")]
    operations = [migrations.RunPython(forget, migrations.RunPython.noop)]
