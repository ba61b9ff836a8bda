import uuid
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import gateway.fields


def list_versions(apps: Any, schema_editor: Any) -> None:
    answer = apps.get_model("queries", "Answer")
    listed = answer.versions.through
    pairs = answer.objects.values_list("id", "version_id").iterator()
    listed.objects.bulk_create((listed(answer_id=id, version_id=version) for id, version in pairs), 500)


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0003_earlier_versions"),
        ("ledger", "0005_further_versions"),
        ("queries", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="derived_from",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="answer",
            name="notes",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="answer",
            name="pins",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="answer",
            name="uses",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="answer",
            name="versions",
            field=models.ManyToManyField(related_name="+", to="catalog.version"),
        ),
        migrations.AddField(
            model_name="inquiry",
            name="sql",
            field=gateway.fields.EncryptedField(context="inquiry.sql", null=True),
        ),
        migrations.AddField(
            model_name="inquiry",
            name="terms",
            field=models.CharField(blank=True, db_index=True, default="", max_length=64),
        ),
        migrations.AlterField(
            model_name="answer",
            name="charge",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, to="ledger.charge"
            ),
        ),
        migrations.AlterField(
            model_name="answer",
            name="specs",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="answer",
            name="version",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, to="catalog.version"
            ),
        ),
        migrations.AlterField(
            model_name="inquiry",
            name="order",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="Measurement",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("subject", models.CharField(db_index=True, max_length=128)),
                ("serves", models.BooleanField(default=False)),
                ("uses", models.JSONField()),
                ("notes", models.JSONField()),
                ("body", gateway.fields.EncryptedField(context="measurement.body")),
                (
                    "charge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.charge"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RunPython(list_versions, migrations.RunPython.noop),
    ]
