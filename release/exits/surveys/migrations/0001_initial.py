import uuid
from decimal import Decimal

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields
import release.ledger.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("credentials", "0001_initial"),
        ("organizations", "0001_initial"),
        ("partners", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Respondent",
            fields=[
                ("subject", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("spent", release.ledger.fields.ExactField(default=Decimal("0"), places=9)),
                ("limit", release.ledger.fields.ExactField(default=Decimal("0"), places=9)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("spent__lte", models.F("limit"))),
                        name="a_respondent_is_never_overspent",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Survey",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=120)),
                ("purpose", models.TextField()),
                ("questions", models.JSONField(default=list)),
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("stricter", models.JSONField(default=list)),
                ("allocation", models.CharField(blank=True, max_length=8)),
                ("round_limit", models.PositiveSmallIntegerField(default=1)),
                ("expected_respondents", models.PositiveIntegerField()),
                ("wanted_margin", models.FloatField()),
                (
                    "audience",
                    models.CharField(
                        choices=[
                            ("everyone", "Every verified person"),
                            ("organization", "The members of an organization"),
                            ("credential", "The holders of a credential"),
                            ("collected", "Only those whom a partner system asks"),
                        ],
                        max_length=12,
                    ),
                ),
                ("public_results", models.BooleanField(default=False)),
                ("fixed_design", models.JSONField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("editing", "Being written"),
                            ("submitted", "Awaiting approval"),
                            ("approved", "Approved"),
                            ("open", "Taking responses"),
                            ("closed", "Responses closed"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="editing",
                        max_length=12,
                    ),
                ),
                ("round", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "collector",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="partners.partner",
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
                    "organization",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="organizations.organization",
                    ),
                ),
                (
                    "steward",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("number", models.PositiveSmallIntegerField()),
                ("closes_on", models.DateField(null=True)),
                ("is_open", models.BooleanField(db_index=True, default=True)),
                ("respondents", models.PositiveIntegerField(default=0)),
                ("estimates", gateway.fields.EncryptedField(context="survey.estimates", null=True)),
                ("counted", models.PositiveIntegerField(default=0)),
                ("filling", models.PositiveIntegerField(default=0)),
                (
                    "survey",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rounds",
                        to="surveys.survey",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Participation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("spent", release.ledger.fields.ExactField(default=Decimal("0"), places=9)),
                ("last_round", models.PositiveSmallIntegerField(default=0)),
                ("collected", models.BooleanField(default=False)),
                (
                    "respondent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participations",
                        to="surveys.respondent",
                    ),
                ),
                (
                    "survey",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participations",
                        to="surveys.survey",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "stage",
                    models.CharField(
                        choices=[("filling", "Filling"), ("held", "Held"), ("shown", "Shown")], max_length=8
                    ),
                ),
                ("epsilon", release.ledger.fields.ExactField(places=9)),
                ("sums", gateway.fields.EncryptedField(context="survey.sums")),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tallies",
                        to="surveys.round",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="survey",
            constraint=models.CheckConstraint(
                condition=models.Q(("round__lte", models.F("round_limit"))),
                name="no_more_rounds_than_approved",
            ),
        ),
        migrations.AddConstraint(
            model_name="survey",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("state__in", ["editing", "withdrawn"]), ("fixed_design__isnull", False), _connector="OR"
                ),
                name="a_submitted_survey_is_fixed",
            ),
        ),
        migrations.AddConstraint(
            model_name="survey",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("audience", "everyone"),
                    models.Q(("audience", "organization"), ("organization__isnull", False)),
                    models.Q(("audience", "credential"), ("credential_type__isnull", False)),
                    models.Q(("audience", "collected"), ("collector__isnull", False)),
                    _connector="OR",
                ),
                name="an_audience_is_named",
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(fields=("survey", "number"), name="rounds_are_numbered"),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_open", True)), fields=("survey",), name="one_round_is_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="participation",
            constraint=models.UniqueConstraint(fields=("respondent", "survey"), name="one_part_in_a_survey"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("round", "stage", "epsilon"), name="one_tally_a_group"
            ),
        ),
    ]
