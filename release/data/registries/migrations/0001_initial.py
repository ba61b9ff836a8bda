import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("audit", "0001_initial"),
        ("partners", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CredentialType",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=80, unique=True)),
                ("title", models.CharField(max_length=100)),
                ("english_title", models.CharField(blank=True, max_length=100)),
                (
                    "subject_type",
                    models.CharField(
                        choices=[
                            ("resident_id", "People, by ID number"),
                            ("uscc", "Organizations, by credit code"),
                            ("code", "Others, by any code"),
                        ],
                        max_length=12,
                    ),
                ),
                ("term_years", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("number_mask", models.CharField(blank=True, max_length=60)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("updated_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "mode",
                    models.CharField(
                        choices=[("merge", "Merge"), ("replace", "Replace"), ("correction", "Correction")],
                        max_length=12,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("preview", "Awaiting your confirmation"),
                            ("applying", "Applying"),
                            ("applied", "Applied"),
                            ("rolled_back", "Rolled back"),
                            ("failed", "Failed"),
                            ("discarded", "Discarded"),
                        ],
                        default="checking",
                        max_length=12,
                    ),
                ),
                ("sheet", models.CharField(blank=True, max_length=100)),
                ("header_row", models.PositiveIntegerField(null=True)),
                ("default_start", models.DateField(null=True)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("upload", models.CharField(blank=True, max_length=120)),
                ("report", models.CharField(blank=True, max_length=120)),
                ("counts", models.JSONField(default=dict)),
                ("confirms", models.JSONField(default=list)),
                ("reading", gateway.fields.EncryptedField(context="change.reading", null=True)),
                ("problem", gateway.fields.EncryptedField(context="change.problem", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="changes",
                        to="credentials.credentialtype",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject_index", models.CharField(max_length=40)),
                ("particulars", gateway.fields.EncryptedField(context="credential.particulars")),
                ("valid_from", models.DateField()),
                ("valid_until", models.DateField(null=True)),
                ("revoked_on", models.DateField(null=True)),
                (
                    "added_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="added",
                        to="credentials.change",
                    ),
                ),
                (
                    "retired_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="retired",
                        to="credentials.change",
                    ),
                ),
                (
                    "credential_type",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="credentials.credentialtype",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["subject_index", "credential_type"], name="credentials_subject_393a91_idx"
                    )
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("valid_until", None),
                            ("valid_until__gte", models.F("valid_from")),
                            _connector="OR",
                        ),
                        name="a_credential_ends_after_it_starts",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="receipt",
                        serialize=False,
                        to="audit.event",
                    ),
                ),
                ("end_department", models.CharField(blank=True, max_length=18)),
                ("text", models.CharField(max_length=80)),
                (
                    "partner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="partners.partner",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["partner", "end_department", "event"], name="credentials_partner_91c9a9_idx"
                    )
                ],
            },
        ),
    ]
