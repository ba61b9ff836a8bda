import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [
        ("credentials", "0002_index_retired_rows_only"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="change",
            name="choices",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="credentialtype",
            name="is_behind",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="change",
            name="mode",
            field=models.CharField(
                choices=[
                    ("merge", "Merge"),
                    ("replace", "Replace"),
                    ("correction", "Correction"),
                    ("replay", "Repeated after a restore"),
                ],
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="Admission",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("code", models.CharField(max_length=18, unique=True)),
                ("evidence", gateway.fields.EncryptedField(context="admission.evidence")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="LostRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=16)),
                ("dates", models.CharField(max_length=32)),
                (
                    "credential_type",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.credentialtype",
                    ),
                ),
                (
                    "recovered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.change",
                    ),
                ),
                (
                    "retired_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.change",
                    ),
                ),
                (
                    "written_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.change",
                    ),
                ),
            ],
        ),
    ]
