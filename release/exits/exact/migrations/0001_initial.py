import uuid

import django.db.models.deletion
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
        ("catalog", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Declaration",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "ground",
                    models.CharField(
                        choices=[("public", "Already public"), ("non_personal", "Not personal data")],
                        max_length=12,
                    ),
                ),
                ("evidence", models.CharField(max_length=1000)),
                ("columns", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Awaiting a decision"),
                            ("active", "In force"),
                            ("rejected", "Rejected"),
                            ("revoked", "Revoked"),
                        ],
                        default="proposed",
                        max_length=10,
                    ),
                ),
                ("reason", gateway.fields.EncryptedField(blank=True, context="declaration.reason")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "approval",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.approval",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="declarations",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ["proposed", "active"])),
                        fields=("version",),
                        name="one_open_declaration_for_a_version",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("approval", None), ("state", "active"), _negated=True),
                        name="a_declaration_in_force_is_approved",
                    ),
                ],
            },
        ),
    ]
