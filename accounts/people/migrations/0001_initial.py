import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="LoginFailures",
            fields=[
                ("username_index", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("count", models.PositiveSmallIntegerField(default=0)),
                ("forgotten_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ReservedName",
            fields=[
                ("username", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("reserved_for", models.UUIDField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("username", models.CharField(max_length=40, unique=True, verbose_name="username")),
                ("name", gateway.fields.EncryptedField(context="user.name")),
                ("phone", gateway.fields.EncryptedField(context="user.phone")),
                ("email", gateway.fields.EncryptedField(context="user.email", default=str)),
                (
                    "unconfirmed_email",
                    gateway.fields.EncryptedField(context="user.unconfirmed_email", default=str),
                ),
                ("id_number", gateway.fields.EncryptedField(context="user.id_number")),
                ("id_index", models.CharField(blank=True, max_length=40)),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("unverified", "Awaiting verification"),
                            ("verified", "Verified"),
                            ("refused", "Verification refused"),
                        ],
                        default="unverified",
                        max_length=12,
                    ),
                ),
                ("through_firm", models.BooleanField(default=False)),
                ("is_active", models.BooleanField(default=True)),
                ("must_change_password", models.BooleanField(default=False)),
                ("password_set_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("password_lapses_at", models.DateTimeField(null=True)),
                (
                    "earlier_passwords",
                    gateway.fields.EncryptedField(context="user.earlier_passwords", default=list),
                ),
                ("wrapping", gateway.fields.EncryptedField(context="user.wrapping", null=True)),
                ("stamp", models.UUIDField(default=uuid.uuid4)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_active", False)), fields=["id"], name="disabled_users"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(
                            ("standing", "verified"), models.Q(("id_index", ""), _negated=True)
                        ),
                        fields=("id_index",),
                        name="one_verified_account_for_a_person",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "purpose",
                    models.CharField(choices=[("confirm", "Confirm"), ("reset", "Reset")], max_length=10),
                ),
                ("stamp", models.UUIDField(null=True)),
                ("token_index", models.CharField(blank=True, db_index=True, max_length=40)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PortalSession",
            fields=[
                (
                    "session_key",
                    models.CharField(
                        max_length=40, primary_key=True, serialize=False, verbose_name="session key"
                    ),
                ),
                ("session_data", models.TextField(verbose_name="session data")),
                ("expire_date", models.DateTimeField(db_index=True, verbose_name="expire date")),
                ("login_id", models.UUIDField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="portal_sessions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "session",
                "verbose_name_plural": "sessions",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Reset",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("stamp", models.UUIDField()),
                ("password", models.CharField(blank=True, max_length=128)),
                ("clears_factor", models.BooleanField()),
                ("reason", gateway.fields.EncryptedField(context="reset.reason")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RoleRequest",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("admin", "System administrator"),
                            ("security", "Security administrator"),
                            ("auditor", "Auditor"),
                            ("steward", "Data steward"),
                            ("approver", "Approver"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HeldRole",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("admin", "System administrator"),
                            ("security", "Security administrator"),
                            ("auditor", "Auditor"),
                            ("steward", "Data steward"),
                            ("approver", "Approver"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="held_roles",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "role"), name="a_role_is_held_once"),
                    models.UniqueConstraint(
                        condition=models.Q(("role__in", ["admin", "security", "auditor"])),
                        fields=("user",),
                        name="three_administrators_are_three_people",
                    ),
                ],
            },
        ),
    ]
