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
        ("grants", "0001_initial"),
        ("organizations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bar",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=32)),
                (
                    "part",
                    models.CharField(
                        choices=[
                            ("registries", "Credentials in the registries"),
                            ("archives", "Records in the archives"),
                            ("datasets", "Rows in datasets"),
                        ],
                        max_length=10,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("part", "subject"), name="barred_once")],
            },
        ),
        migrations.CreateModel(
            name="Proof",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("subject", models.CharField(db_index=True, max_length=32)),
                ("code", gateway.fields.EncryptedField(context="proof.code")),
                ("code_digest", models.CharField(max_length=64, unique=True)),
                ("revoked", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "credential_type",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.credentialtype",
                    ),
                ),
                (
                    "maker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="organizations.organization",
                    ),
                ),
            ],
            options={
                "ordering": ["-expires_at"],
            },
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=32)),
                ("given", models.BooleanField()),
                (
                    "source",
                    models.CharField(
                        choices=[("self", "Online, by the person"), ("paper", "On paper")], max_length=5
                    ),
                ),
                ("signed_on", models.DateField()),
                ("evidence", gateway.fields.EncryptedField(context="consent.evidence", null=True)),
                (
                    "grant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consents",
                        to="grants.grant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("grant", "subject"), name="one_word_on_a_grant"),
                    models.CheckConstraint(
                        condition=models.Q(("evidence__isnull", True), ("source", "paper"), _negated=True),
                        name="paper_is_evidenced",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Petition",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("correction", "Request for correction"),
                            ("deletion", "Request for deletion"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("submitted", "Awaiting a decision"),
                            ("accepted", "Being carried out"),
                            ("done", "Carried out"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="submitted",
                        max_length=10,
                    ),
                ),
                ("subject", models.CharField(db_index=True, max_length=32)),
                ("identity", gateway.fields.EncryptedField(context="petition.identity", null=True)),
                ("parts", models.JSONField()),
                ("details", gateway.fields.EncryptedField(context="petition.details", default=str)),
                ("reason", gateway.fields.EncryptedField(context="petition.reason", default=str)),
                ("outcome", gateway.fields.EncryptedField(context="petition.outcome", default=str)),
                ("reply_days", models.PositiveSmallIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                ("datasets", models.ManyToManyField(related_name="+", to="catalog.dataset")),
                (
                    "organization",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="organizations.organization",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(fields=["state", "created_at"], name="subjects_pe_state_33c799_idx")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "deletion"), ("state__in", ["submitted", "accepted"])),
                        fields=("subject",),
                        name="one_deletion_at_a_time",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("identity__isnull", False), ("state__in", ["submitted", "accepted"])),
                            models.Q(
                                models.Q(("state__in", ["submitted", "accepted"]), _negated=True),
                                ("identity__isnull", True),
                            ),
                            _connector="OR",
                        ),
                        name="only_an_open_petition_keeps_a_number",
                    ),
                ],
            },
        ),
    ]
