from typing import Any

from django.db import migrations, models


def name_kinds(apps: Any, schema_editor: Any) -> None:
    publications = apps.get_model("publications", "Publication").objects
    publications.filter(is_edition=True).update(kind="edition")
    publications.filter(epsilon=0).update(kind="extract")


def mark_editions(apps: Any, schema_editor: Any) -> None:
    apps.get_model("publications", "Publication").objects.filter(kind="edition").update(is_edition=True)


class Migration(migrations.Migration):
    dependencies = [("publications", "0003_paced_draws")]

    operations = [
        migrations.AddField(
            "publication",
            "kind",
            models.CharField(
                choices=[("single", "Single"), ("edition", "Edition"), ("extract", "Extract")],
                default="single",
                max_length=10,
            ),
            preserve_default=False,
        ),
        migrations.RunPython(name_kinds, mark_editions),
        migrations.RemoveField("publication", "is_edition"),
        migrations.RemoveConstraint("publication", "real_rows_have_one_recipient"),
        migrations.AddConstraint(
            "publication",
            models.CheckConstraint(
                condition=models.Q(
                    kind__in=["single", "edition"], epsilon__gt=0, recipient_user=None, recipient_partner=None
                )
                | (
                    models.Q(kind="extract", epsilon=0, needs_review=True)
                    & (models.Q(recipient_user=None) ^ models.Q(recipient_partner=None))
                ),
                name="real_rows_have_one_recipient",
            ),
        ),
    ]
