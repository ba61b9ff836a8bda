from typing import Any

from django.db import migrations, models


def name_kinds(apps: Any, schema_editor: Any) -> None:
    grants = apps.get_model("grants", "Grant").objects
    grants.filter(dataset=None).update(kind="lookup")
    grants.filter(dataset__isnull=False, budget=None).update(kind="roster")


class Migration(migrations.Migration):
    dependencies = [("grants", "0001_initial")]

    operations = [
        migrations.AddField(
            "grant",
            "kind",
            models.CharField(
                choices=[("lookup", "Lookup"), ("share", "Share"), ("roster", "Roster")],
                default="share",
                max_length=10,
            ),
            preserve_default=False,
        ),
        migrations.RunPython(name_kinds, migrations.RunPython.noop),
        migrations.RemoveConstraint("grant", "a_grant_covers_one_thing"),
        migrations.AddConstraint(
            "grant",
            models.CheckConstraint(
                condition=models.Q(
                    kind="lookup",
                    credential_type__isnull=False,
                    partner__isnull=False,
                    dataset=None,
                    budget=None,
                )
                | models.Q(kind="share", credential_type=None, dataset__isnull=False, budget__isnull=False)
                | models.Q(kind="roster", credential_type=None, dataset__isnull=False, budget=None),
                name="a_grant_covers_one_thing",
            ),
        ),
    ]
