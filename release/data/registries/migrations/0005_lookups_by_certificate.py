from typing import Any

from django.db import migrations, models

from gateway import keys

BATCH = 10_000


def index_numbers(apps: Any, schema_editor: Any) -> None:
    """Retired records too, since a rollback brings them back."""
    records = apps.get_model("credentials", "Credential").objects.order_by("id")
    rest = records
    while batch := list(rest.values_list("id", "particulars")[:BATCH]):
        numbers = {id: particulars["number"] for id, particulars in batch if particulars.get("number")}
        indexed = list(zip(keys.indexes("certificate", numbers.values()), numbers, strict=True))
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE credentials_credential SET number_index = %s WHERE id = %s", indexed)
        rest = records.filter(id__gt=batch[-1][0])


class Migration(migrations.Migration):
    dependencies = [
        ("rotation", "0001_initial"),
        ("audit", "0002_sealing"),
        ("credentials", "0004_deliveries"),
        ("partners", "0003_protection"),
    ]

    operations = [
        migrations.AddField(
            model_name="credential",
            name="number_index",
            field=models.CharField(max_length=40, null=True),
        ),
        migrations.AddField(
            model_name="receipt",
            name="request_number",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
        migrations.RunPython(index_numbers, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                condition=models.Q(("number_index__isnull", False)),
                fields=["number_index"],
                name="numbered_credentials",
            ),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(
                condition=models.Q(("request_number", ""), _negated=True),
                fields=["request_number"],
                name="numbered_receipts",
            ),
        ),
    ]
