import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields
import release.ledger.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
        ("catalog", "0001_initial"),
        ("grants", "0001_initial"),
        ("ledger", "0001_initial"),
        ("partners", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Draw",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("question", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[("computing", "Computing"), ("stored", "Stored"), ("failed", "Failed")],
                        default="computing",
                        max_length=10,
                    ),
                ),
                ("rows", models.CharField(blank=True, max_length=120)),
                ("package", models.CharField(blank=True, max_length=120)),
                ("row_count", models.PositiveIntegerField(default=0)),
                ("facts", models.JSONField(default=dict)),
                ("notes", models.JSONField(default=list)),
                ("comparison", gateway.fields.EncryptedField(context="draw.comparison", null=True)),
                (
                    "approval",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="approvals.approval"
                    ),
                ),
                (
                    "charge",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="ledger.charge"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Publication",
            fields=[
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("delta", release.ledger.fields.ExactField(places=18)),
                ("end_department", models.CharField(blank=True, default="", max_length=18)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("method_name", models.CharField(max_length=30)),
                ("options", models.JSONField()),
                ("purpose", models.CharField(max_length=500)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("submitted", "Awaiting approval"),
                            ("returned", "Returned for completion"),
                            ("computing", "Computing"),
                            ("review", "In review"),
                            ("published", "Published"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="submitted",
                        max_length=10,
                    ),
                ),
                ("revision", models.PositiveSmallIntegerField(default=1)),
                ("paid", models.BooleanField(default=False)),
                ("is_edition", models.BooleanField(default=False)),
                ("needs_review", models.BooleanField(default=True)),
                (
                    "ground",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("quality", "The result is not accurate enough to be of use."),
                            ("risk", "The result was judged too risky to release."),
                            ("purpose", "The release does not suit its stated purpose."),
                            ("other", "The department decided not to release this result."),
                        ],
                        max_length=10,
                    ),
                ),
                ("reason", gateway.fields.EncryptedField(blank=True, context="publication.reason")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("published_at", models.DateTimeField(null=True)),
                (
                    "draw",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="publications",
                        to="publications.draw",
                    ),
                ),
                (
                    "grant",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="grants.grant"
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
                    "recipient_partner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="partners.partner",
                    ),
                ),
                (
                    "recipient_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
                (
                    "version",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="catalog.version"),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="draw",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "failed"), _negated=True),
                fields=("question",),
                name="a_question_is_drawn_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="draw",
            constraint=models.CheckConstraint(
                condition=models.Q(("charge", None), ("approval", None), _connector="XOR"),
                name="a_draw_has_one_permit",
            ),
        ),
        migrations.AddConstraint(
            model_name="publication",
            constraint=models.CheckConstraint(
                condition=models.Q(("user", None), ("partner", None), _connector="XOR"),
                name="a_publication_has_one_holder",
            ),
        ),
        migrations.AddConstraint(
            model_name="publication",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state__in", ["computing", "review", "published"]), _negated=True),
                    ("draw__isnull", False),
                    _connector="OR",
                ),
                name="nothing_is_computed_without_a_permit",
            ),
        ),
        migrations.AddConstraint(
            model_name="publication",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("epsilon__gt", 0), ("recipient_partner", None), ("recipient_user", None)),
                    models.Q(
                        ("epsilon", 0),
                        ("needs_review", True),
                        models.Q(("recipient_user", None), ("recipient_partner", None), _connector="XOR"),
                    ),
                    _connector="OR",
                ),
                name="real_rows_have_one_recipient",
            ),
        ),
    ]
