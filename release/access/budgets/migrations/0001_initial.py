import uuid

import django.db.models.deletion
from django.db import migrations, models

import gateway.fields
import release.ledger.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Horizon",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("until", models.DateField(null=True)),
                ("reserved_percent", models.PositiveSmallIntegerField()),
                (
                    "dataset",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="catalog.dataset"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Raise",
            fields=[
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("delta", release.ledger.fields.ExactField(places=18)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("reason", gateway.fields.EncryptedField(context="raise.reason")),
                (
                    "dataset",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="catalog.dataset"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Division",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("grouping", models.JSONField()),
                ("limit", models.PositiveSmallIntegerField()),
                ("members", models.JSONField(default=list)),
                ("left_out", gateway.fields.EncryptedField(context="division.left_out", default=int)),
                ("is_current", models.BooleanField(default=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="divisions",
                        to="catalog.dataset",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_current", True)),
                        fields=("dataset",),
                        name="one_division_applies",
                    )
                ],
            },
        ),
    ]
