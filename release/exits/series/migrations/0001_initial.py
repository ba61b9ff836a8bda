import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields
import release.ledger.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("partners", "0001_initial"),
        ("publications", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Series",
            fields=[
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("delta", release.ledger.fields.ExactField(places=18)),
                ("end_department", models.CharField(blank=True, default="", max_length=18)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("method_name", models.CharField(max_length=30)),
                ("options", models.JSONField()),
                ("purpose", models.CharField(max_length=500)),
                (
                    "pace",
                    models.CharField(
                        choices=[
                            ("daily", "At most once a day"),
                            ("weekly", "At most once a week"),
                            ("monthly", "At most once in 30 days"),
                            ("quarterly", "At most once in 90 days"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("requested", "Awaiting a decision"),
                            ("active", "In force"),
                            ("rejected", "Rejected"),
                            ("stopped", "Stopped"),
                            ("ended", "Ended"),
                        ],
                        default="requested",
                        max_length=10,
                    ),
                ),
                ("notice", gateway.fields.EncryptedField(context="series.notice", null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "dataset",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="catalog.dataset"),
                ),
                ("editions", models.ManyToManyField(related_name="series", to="publications.publication")),
                (
                    "partner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="partners.partner",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("user", None), ("partner", None), _connector="XOR"),
                        name="a_series_has_one_holder",
                    )
                ],
            },
        ),
    ]
