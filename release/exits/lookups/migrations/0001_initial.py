import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("grants", "0003_lookups_by_certificate"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="BulkLookup",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("upload", models.CharField(blank=True, max_length=120)),
                ("sheet", models.CharField(blank=True, max_length=100)),
                ("header_row", models.PositiveIntegerField(null=True)),
                ("holder_stamp", models.UUIDField()),
                ("address", models.CharField(blank=True, max_length=45)),
                ("language", models.CharField(max_length=10)),
                ("as_of", models.DateField()),
                (
                    "format",
                    models.CharField(
                        choices=[("xlsx", "A workbook, to read"), ("csv", "CSV, for a program")], max_length=4
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reading", "Reading the list"),
                            ("answering", "Looking up"),
                            ("writing", "Writing the answers"),
                            ("done", "Done"),
                            ("stopped", "Stopped part-way"),
                            ("failed", "Failed"),
                            ("expired", "Expired"),
                        ],
                        default="reading",
                        max_length=10,
                    ),
                ),
                ("columns", models.JSONField(default=dict)),
                ("total", models.PositiveIntegerField(default=0)),
                ("yes", models.PositiveIntegerField(default=0)),
                ("no", models.PositiveIntegerField(default=0)),
                ("refused", models.PositiveIntegerField(default=0)),
                ("resumes_at", models.DateTimeField(null=True)),
                ("answers", models.CharField(blank=True, max_length=120)),
                ("problem", gateway.fields.EncryptedField(context="bulk_lookup.problem", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "grant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bulk_lookups",
                        to="grants.grant",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="BulkPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.PositiveIntegerField()),
                ("lines", gateway.fields.EncryptedField(context="bulk_part.lines")),
                ("is_done", models.BooleanField(default=False)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="lookups.bulklookup",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("job", "start"), name="a_row_is_in_one_part")
                ],
            },
        ),
    ]
