import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("credentials", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assessment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("secrecy", "Secrecy assessment"),
                            ("personal_information", "Personal-information impact assessment"),
                        ],
                        max_length=20,
                    ),
                ),
                ("assessor", gateway.fields.EncryptedField(context="assessment.assessor")),
                ("assessed_on", models.DateField()),
                (
                    "conclusion",
                    models.CharField(
                        choices=[("may_share", "May be shared"), ("may_not_share", "May not be shared")],
                        max_length=15,
                    ),
                ),
                ("findings", gateway.fields.EncryptedField(context="assessment.findings")),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "credential_type",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.credentialtype",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.dataset",
                    ),
                ),
            ],
            options={
                "ordering": ["-assessed_on", "-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ColumnMap",
            fields=[
                ("id", models.PositiveSmallIntegerField(primary_key=True, serialize=False)),
                ("columns", models.JSONField()),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="there_is_one_column_map")
                ],
            },
        ),
        migrations.CreateModel(
            name="Listing",
            fields=[
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Awaiting a decision"),
                            ("live", "In the catalogue"),
                            ("superseded", "Superseded"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="Resource name")),
                ("code", models.CharField(max_length=60, verbose_name="Resource code")),
                ("classification", models.CharField(max_length=200, verbose_name="Resource classification")),
                ("abstract", models.TextField(max_length=2000, verbose_name="Abstract")),
                ("provider", models.CharField(max_length=200, verbose_name="Provider")),
                ("provider_code", models.CharField(max_length=60, verbose_name="Provider's code")),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("spreadsheet", "Electronic table"),
                            ("database", "Database"),
                            ("self_describing", "Self-describing format"),
                        ],
                        max_length=20,
                        verbose_name="Resource format",
                    ),
                ),
                (
                    "update_frequency",
                    models.CharField(
                        choices=[
                            ("continuous", "In real time"),
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("quarterly", "Quarterly"),
                            ("semiannual", "Twice a year"),
                            ("annual", "Yearly"),
                            ("irregular", "At no fixed interval"),
                        ],
                        max_length=20,
                        verbose_name="Update frequency",
                    ),
                ),
                (
                    "data_class",
                    models.CharField(
                        choices=[
                            ("personal", "Personal information"),
                            ("sensitive_personal", "Sensitive personal information"),
                            ("organizations", "Data about organizations"),
                            ("other", "Other government data"),
                        ],
                        max_length=20,
                        verbose_name="Data class",
                    ),
                ),
                (
                    "grade",
                    models.CharField(
                        choices=[
                            ("general", "General data"),
                            ("important", "Important data"),
                            ("core", "Core data"),
                        ],
                        max_length=20,
                        verbose_name="Data grade",
                    ),
                ),
                (
                    "sharing_class",
                    models.CharField(
                        choices=[
                            ("unconditional", "Shared unconditionally"),
                            ("conditional", "Shared on conditions"),
                            ("not_shared", "Not shared"),
                        ],
                        max_length=20,
                        verbose_name="Sharing class",
                    ),
                ),
                ("scope", models.CharField(blank=True, max_length=500, verbose_name="Who may use it")),
                (
                    "purpose",
                    models.CharField(blank=True, max_length=500, verbose_name="What it may be used for"),
                ),
                (
                    "legal_basis",
                    models.CharField(blank=True, max_length=500, verbose_name="Legal basis for not sharing"),
                ),
                (
                    "sharing_method",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("api", "By API"),
                            ("file", "By file"),
                            ("api_and_file", "By API and by file"),
                        ],
                        max_length=20,
                        verbose_name="Sharing method",
                    ),
                ),
                (
                    "openness",
                    models.CharField(
                        choices=[
                            ("closed", "Not open to the public"),
                            ("conditional", "Open to the public on conditions"),
                            ("open", "Open to the public"),
                        ],
                        max_length=20,
                        verbose_name="Open attribute",
                    ),
                ),
                (
                    "further_conditions",
                    models.TextField(blank=True, max_length=2000, verbose_name="Further conditions of use"),
                ),
                ("reason", gateway.fields.EncryptedField(blank=True, context="listing.reason")),
                ("published_on", models.DateField(null=True)),
                ("effective_on", models.DateField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "credential_type",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.credentialtype",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.dataset",
                    ),
                ),
                (
                    "impact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="listings.assessment",
                    ),
                ),
                (
                    "secrecy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="listings.assessment",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="assessment",
            constraint=models.CheckConstraint(
                condition=models.Q(("dataset", None), ("credential_type", None), _connector="XOR"),
                name="each_assessment_is_of_one_resource",
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.CheckConstraint(
                condition=models.Q(("dataset", None), ("credential_type", None), _connector="XOR"),
                name="each_listing_is_of_one_resource",
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["pending", "live"])),
                fields=("dataset", "state"),
                name="one_live_and_one_pending_listing_a_dataset",
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["pending", "live"])),
                fields=("credential_type", "state"),
                name="one_live_and_one_pending_listing_a_credential_type",
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "live")), fields=("code",), name="a_resource_code_is_listed_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("sharing_class", "conditional"), _negated=True),
                    models.Q(
                        models.Q(("scope", ""), _negated=True), models.Q(("purpose", ""), _negated=True)
                    ),
                    _connector="OR",
                ),
                name="conditional_sharing_states_scope_and_purpose",
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.CheckConstraint(
                condition=models.Q(("legal_basis", ""), ("sharing_class", "not_shared"), _negated=True),
                name="not_sharing_has_a_legal_basis",
            ),
        ),
        migrations.AddConstraint(
            model_name="listing",
            constraint=models.CheckConstraint(
                condition=models.Q(("published_on", None), ("state", "live"), _negated=True),
                name="a_live_listing_has_a_publication_date",
            ),
        ),
    ]
