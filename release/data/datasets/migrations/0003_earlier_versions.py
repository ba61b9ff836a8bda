from typing import Any

from django.db import migrations
from django.db.models import F


def mark(apps: Any, _editor: Any) -> None:
    versions = apps.get_model("catalog", "Version").objects
    versions.update(by_person=False)
    versions.exclude(number=None).update(ready_at=F("created_at"))
    versions.exclude(official_rows=None).update(size_is_public=True)


class Migration(migrations.Migration):
    dependencies = [("catalog", "0002_people_and_overlaps")]

    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
