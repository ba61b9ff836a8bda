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
        ("ledger", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("delta", release.ledger.fields.ExactField(places=18)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("working", "Reading"),
                            ("editing", "Awaiting its schema"),
                            ("finished", "Finished"),
                            ("failed", "Failed"),
                            ("discarded", "Discarded"),
                        ],
                        default="working",
                        max_length=10,
                    ),
                ),
                ("slug", models.SlugField(max_length=80)),
                ("title", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                ("population_slug", models.CharField(max_length=80)),
                ("accounting", models.CharField(blank=True, max_length=10)),
                ("upload", models.CharField(blank=True, max_length=120)),
                ("sheet", models.CharField(blank=True, max_length=100)),
                ("header_row", models.PositiveIntegerField(null=True)),
                ("stored_columns", gateway.fields.EncryptedField(context="draft.columns", default=list)),
                ("unit", gateway.fields.EncryptedField(context="draft.unit", default=str)),
                ("max_rows", models.PositiveIntegerField(default=1)),
                ("approximate_rows", models.PositiveIntegerField(null=True)),
                ("problem", gateway.fields.EncryptedField(context="draft.problem", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "steward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="draft",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("typed", "Typed"),
                            ("code_list", "From a public code list"),
                            ("declared", "Taken from the rows and declared public"),
                            ("discovered", "Found privately"),
                        ],
                        max_length=12,
                    ),
                ),
                ("question", gateway.fields.EncryptedField(context="finding.question")),
                ("domains", gateway.fields.EncryptedField(context="finding.domains", null=True)),
                (
                    "charge",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="ledger.charge"
                    ),
                ),
                (
                    "draft",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="drafts.draft",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("charge", None), ("source", "declared")),
                            models.Q(("charge__isnull", False), ("source", "discovered")),
                            _connector="OR",
                        ),
                        name="a_finding_is_paid_for_or_declared",
                    )
                ],
            },
        ),
    ]
