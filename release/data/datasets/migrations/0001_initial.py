import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ledger", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("slug", models.SlugField(max_length=80, unique=True)),
                ("title", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                ("descriptor", models.JSONField()),
                ("schema_on_hold", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "budget",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="ledger.budget"
                    ),
                ),
                (
                    "population",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="ledger.population"),
                ),
                ("sources", models.ManyToManyField(related_name="views", to="catalog.dataset")),
                (
                    "steward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("importing", "Importing"),
                            ("preview", "Awaiting your confirmation"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                            ("discarded", "Discarded"),
                        ],
                        default="importing",
                        max_length=10,
                    ),
                ),
                ("number", models.PositiveIntegerField(null=True)),
                ("official_rows", models.PositiveBigIntegerField(null=True)),
                ("needs_preview", models.BooleanField()),
                ("sheet", models.CharField(blank=True, max_length=100)),
                ("header_row", models.PositiveIntegerField(null=True)),
                ("upload", models.CharField(blank=True, max_length=120)),
                ("snapshot", models.CharField(blank=True, max_length=120)),
                ("identities", models.CharField(blank=True, max_length=120)),
                ("report", gateway.fields.EncryptedField(context="version.report", null=True)),
                ("problem", gateway.fields.EncryptedField(context="version.problem", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="catalog.dataset",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Shard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("prefix", models.CharField(max_length=3)),
                ("own", models.BooleanField()),
                ("tails", gateway.fields.EncryptedField(context="shard.tails")),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shards",
                        to="catalog.version",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="current",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.version"
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                fields=("dataset", "number"), name="version_numbers_are_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "ready"), _negated=True),
                    models.Q(("number__isnull", False), models.Q(("snapshot", ""), _negated=True)),
                    _connector="OR",
                ),
                name="a_ready_version_has_a_snapshot",
            ),
        ),
        migrations.AddConstraint(
            model_name="shard",
            constraint=models.UniqueConstraint(
                fields=("prefix", "version", "own"), name="one_shard_of_a_kind"
            ),
        ),
    ]
