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
        ("ledger", "0001_initial"),
        ("partners", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("end_department", models.CharField(blank=True, default="", max_length=18)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("requested", "Awaiting a decision"),
                            ("returned", "Returned for completion"),
                            ("active", "In force"),
                            ("suspended", "Suspended"),
                            ("rejected", "Rejected"),
                            ("ended", "Ended"),
                        ],
                        default="requested",
                        max_length=10,
                    ),
                ),
                ("purpose", models.CharField(max_length=200)),
                (
                    "basis_kind",
                    models.CharField(
                        choices=[
                            ("statutory_duty", "A statutory duty"),
                            ("consent", "The consent of those whom the data is about"),
                        ],
                        default="statutory_duty",
                        max_length=20,
                    ),
                ),
                ("basis", models.CharField(max_length=500)),
                ("scenario", models.CharField(blank=True, max_length=1000)),
                ("use_scope", models.CharField(blank=True, max_length=500)),
                (
                    "sharing_method",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("interface", "Calls to the API"),
                            ("portal", "Reading in the portal"),
                            ("files", "Downloaded files"),
                        ],
                        max_length=10,
                    ),
                ),
                ("head_agreed", models.BooleanField(default=False)),
                ("platform_number", models.CharField(blank=True, max_length=100)),
                ("end_department_name", models.CharField(blank=True, max_length=120)),
                ("starts_on", models.DateField(null=True)),
                ("expires_on", models.DateField()),
                ("reason", gateway.fields.EncryptedField(blank=True, context="grant.reason")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revision", models.PositiveSmallIntegerField(default=1)),
                (
                    "sharing_class",
                    models.CharField(
                        choices=[
                            ("unconditional", "Shared unconditionally"),
                            ("conditional", "Shared on conditions"),
                            ("not_shared", "Not shared"),
                        ],
                        max_length=20,
                    ),
                ),
                ("submitted_on", models.DateField(null=True)),
                ("reply_days", models.PositiveIntegerField()),
                ("discloses", models.JSONField(default=list)),
                ("per_minute", models.PositiveIntegerField(default=0)),
                ("per_day", models.PositiveIntegerField(default=0)),
                ("columns", models.JSONField(default=list)),
                ("region_column", models.CharField(blank=True, default="", max_length=200)),
                ("regions", models.JSONField(default=list)),
                (
                    "budget",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="ledger.budget"
                    ),
                ),
                (
                    "credential_type",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="credentials.credentialtype",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="catalog.dataset"
                    ),
                ),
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
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("returned", "Returned for completion"),
                            ("amended", "Application amended"),
                            ("extended", "Time to reply extended"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("suspended", "Suspended"),
                            ("resumed", "Resumed"),
                            ("ended", "Ended"),
                        ],
                        max_length=10,
                    ),
                ),
                ("actor_name", models.CharField(max_length=200)),
                ("reason", gateway.fields.EncryptedField(blank=True, context="grant_step.reason")),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "grant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="grants.grant"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(("user", None), ("partner", None), _connector="XOR"),
                name="a_grant_has_one_holder",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("budget", None),
                        ("credential_type__isnull", False),
                        ("dataset", None),
                        ("partner__isnull", False),
                    ),
                    models.Q(("credential_type", None), ("dataset__isnull", False)),
                    _connector="OR",
                ),
                name="a_grant_covers_one_thing",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("starts_on", None), ("starts_on__lte", models.F("expires_on")), _connector="OR"
                ),
                name="a_grant_starts_before_it_ends",
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("kind__in", ["returned", "amended", "suspended", "resumed"]), _negated=True
                ),
                fields=("grant", "kind"),
                name="some_steps_are_taken_once",
            ),
        ),
    ]
