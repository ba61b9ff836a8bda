import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("organizations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("case", models.UUIDField(db_index=True, default=uuid.uuid4)),
                ("revision", models.PositiveSmallIntegerField(default=1)),
                ("kind_name", models.CharField(max_length=30)),
                ("target_id", models.UUIDField(db_index=True)),
                ("subtype", models.CharField(blank=True, max_length=100)),
                ("summary", models.CharField(max_length=300)),
                ("requester_id", models.CharField(db_index=True, max_length=64)),
                ("requester_name", models.CharField(max_length=200)),
                ("end_department", models.CharField(blank=True, max_length=18)),
                ("note", gateway.fields.EncryptedField(context="approval.note", default=str)),
                ("beneficiary_id", models.CharField(blank=True, max_length=64)),
                ("earlier_decider_id", models.CharField(blank=True, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Awaiting a decision"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("returned", "Returned for completion"),
                            ("withdrawn", "Withdrawn"),
                            ("void", "Replaced by a change"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("awaits_changes", models.BooleanField(default=False)),
                ("decider_id", models.CharField(blank=True, max_length=64)),
                ("decider_name", models.CharField(blank=True, max_length=200)),
                ("reason", gateway.fields.EncryptedField(blank=True, context="approval.reason")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "organization",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="organizations.organization",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Chain",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("in_force", models.BooleanField(default=False)),
                ("topic_name", models.CharField(max_length=30)),
                ("subtype", models.CharField(blank=True, max_length=100)),
                ("from_grade", models.CharField(blank=True, max_length=20)),
                ("from_epsilon", models.CharField(blank=True, max_length=30)),
                ("unit", models.BooleanField(default=False)),
                ("organization", models.BooleanField(default=False)),
                ("steward", models.BooleanField(default=False)),
                ("security", models.BooleanField(default=False)),
                ("approvers", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["topic_name", "created_at"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("in_force", True)),
                        fields=("topic_name", "subtype", "from_grade", "from_epsilon"),
                        name="one_chain_for_the_same_requests",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("approvers__lte", 3),
                            models.Q(
                                ("approvers", 0),
                                ("organization", False),
                                ("security", False),
                                ("steward", False),
                                ("unit", False),
                                _negated=True,
                            ),
                        ),
                        name="a_chain_adds_a_few_levels",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="ChainChange",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "adds",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.chain",
                    ),
                ),
                (
                    "removes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.chain",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Level",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("is_last", models.BooleanField(default=False)),
                (
                    "tier",
                    models.CharField(
                        choices=[
                            ("unit", "Applicant's unit"),
                            ("organization", "Applicant's organization"),
                            ("department", "The department"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "moved_from",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unit", "Applicant's unit"),
                            ("organization", "Applicant's organization"),
                            ("department", "The department"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "handover_reason",
                    gateway.fields.EncryptedField(context="level.handover_reason", default=str),
                ),
                ("role", models.CharField(max_length=12)),
                ("in_person", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Not reached"),
                            ("pending", "Awaiting a decision"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("returned", "Returned for completion"),
                            ("skipped", "Left to the next level"),
                            ("withdrawn", "Not decided"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("is_vacant", models.BooleanField(default=False)),
                ("reason", gateway.fields.EncryptedField(context="level.reason", default=str)),
                ("opened_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="levels",
                        to="approvals.approval",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="organizations.organization",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Party",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("actor_name", models.CharField(blank=True, max_length=200)),
                (
                    "part",
                    models.CharField(
                        choices=[
                            ("interested", "Interested"),
                            ("earlier", "Earlier"),
                            ("decider", "Decider"),
                            ("principal", "Principal"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parties",
                        to="approvals.approval",
                    ),
                ),
                (
                    "level",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parties",
                        to="approvals.level",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StandIn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("starts_on", models.DateField()),
                ("ends_on", models.DateField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Awaiting a decision"),
                            ("active", "In force"),
                            ("rejected", "Rejected"),
                            ("ended", "Ended"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "deputy",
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
                (
                    "principal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-ends_on", "id"],
            },
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["state", "kind_name"], name="approvals_a_state_ac4c29_idx"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["decided_at"], name="approvals_a_decided_0e4bc8_idx"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("decider_id", ""),
                    models.Q(
                        ("decider_id", models.F("requester_id")),
                        ("decider_id", models.F("beneficiary_id")),
                        _connector="OR",
                        _negated=True,
                    ),
                    _connector="OR",
                ),
                name="nobody_decides_their_own_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("decider_id", ""), ("state__in", ["approved", "rejected", "returned"]), _negated=True
                ),
                name="a_decision_has_a_decider",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("decider_id", ""),
                    models.Q(("decider_id", models.F("earlier_decider_id")), _negated=True),
                    _connector="OR",
                ),
                name="two_decisions_take_two_people",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "pending")),
                fields=("kind_name", "target_id"),
                name="asked_once_at_a_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="chainchange",
            constraint=models.CheckConstraint(
                condition=models.Q(("adds", None), ("removes", None), _negated=True),
                name="a_change_has_a_chain",
            ),
        ),
        migrations.AddIndex(
            model_name="level",
            index=models.Index(fields=["state", "tier", "role"], name="approvals_l_state_55cbf6_idx"),
        ),
        migrations.AddIndex(
            model_name="level",
            index=models.Index(
                condition=models.Q(("is_vacant", True)), fields=["opened_at"], name="vacant_levels"
            ),
        ),
        migrations.AddConstraint(
            model_name="level",
            constraint=models.UniqueConstraint(fields=("approval", "position"), name="levels_are_in_order"),
        ),
        migrations.AddConstraint(
            model_name="level",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "pending")), fields=("approval",), name="one_level_at_a_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="level",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("is_last", False),
                    models.Q(("moved_from", ""), models.Q(("state", "skipped"), _negated=True)),
                    _connector="OR",
                ),
                name="the_last_level_stays",
            ),
        ),
        migrations.AddIndex(
            model_name="party",
            index=models.Index(fields=["actor_id", "-id"], name="approvals_p_actor_i_7700e2_idx"),
        ),
        migrations.AddConstraint(
            model_name="party",
            constraint=models.UniqueConstraint(fields=("actor_id", "approval"), name="one_part_in_a_request"),
        ),
        migrations.AddConstraint(
            model_name="party",
            constraint=models.UniqueConstraint(fields=("level", "part"), name="a_level_is_decided_once"),
        ),
        migrations.AddConstraint(
            model_name="party",
            constraint=models.CheckConstraint(
                condition=models.Q(("part__in", ["decider", "principal"]), ("level", None), _connector="XOR"),
                name="a_decision_is_of_a_level",
            ),
        ),
        migrations.AddConstraint(
            model_name="standin",
            constraint=models.CheckConstraint(
                condition=models.Q(("deputy", models.F("principal")), _negated=True),
                name="a_stand_in_is_someone_else",
            ),
        ),
        migrations.AddConstraint(
            model_name="standin",
            constraint=models.CheckConstraint(
                condition=models.Q(("starts_on__lte", models.F("ends_on"))),
                name="a_stand_in_starts_before_it_ends",
            ),
        ),
    ]
