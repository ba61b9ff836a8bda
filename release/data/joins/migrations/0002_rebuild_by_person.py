"""Views were cut by unit alone. Those whose sources may show one person in several units are built again."""

from typing import Any

from django.db import migrations

from release.tables import persons
from release.tables.descriptor import parse_schema


def rebuild(apps: Any, _editor: Any) -> None:
    versions, jobs = apps.get_model("catalog", "Version").objects, apps.get_model("jobs", "Job").objects
    for join in apps.get_model("joins", "Join").objects.all():
        if any(persons.beside_unit(parse_schema(source.descriptor)) for source in join.view.sources.all()):
            # The sweeper sends it.
            jobs.create(
                kind="view.build", target_id=versions.create(dataset=join.view, needs_preview=False).id
            )


class Migration(migrations.Migration):
    dependencies = [
        ("joins", "0001_initial"),
        ("catalog", "0003_earlier_versions"),
        ("jobs", "0004_job_not_before"),
    ]

    operations = [migrations.RunPython(rebuild, migrations.RunPython.noop)]
