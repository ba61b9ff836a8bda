import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("partners", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("url", models.CharField(max_length=500)),
                ("secret", gateway.fields.EncryptedField(context="webhook.secret")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("requested", "Awaiting a decision"),
                            ("active", "In force"),
                            ("rejected", "Rejected"),
                            ("removed", "Removed"),
                        ],
                        default="requested",
                        max_length=10,
                    ),
                ),
                ("reason", gateway.fields.EncryptedField(blank=True, context="webhook.reason")),
                ("turn_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "partner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="partners.partner"
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("grant.changed", "Grant"),
                            ("roster.changed", "Roster"),
                            ("publication.changed", "Publication"),
                            ("series.changed", "Standing publication"),
                            ("business_request.changed", "A business system's request"),
                            ("webhook.test", "Test event"),
                        ],
                        max_length=30,
                    ),
                ),
                ("object_id", models.UUIDField(db_index=True)),
                ("object_state", models.CharField(max_length=20)),
                ("end_department", models.CharField(blank=True, max_length=18)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting to be sent"),
                            ("sending", "Sending"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("attempted_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("accepted", "Accepted by the receiver"),
                            ("declined", "Not accepted by the receiver"),
                            ("timeout", "No answer in time"),
                            ("unreachable", "No HTTP connection"),
                            ("tls_failed", "TLS failed; check the certificate"),
                            ("address_refused", "The name leads to an address that cannot be used"),
                            ("interrupted", "Interrupted at the gateway"),
                        ],
                        max_length=20,
                    ),
                ),
                ("http_status", models.PositiveSmallIntegerField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="webhooks.webhook",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddConstraint(
            model_name="webhook",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["requested", "active"])),
                fields=("partner", "url"),
                name="an_address_is_registered_once",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["state", "due_at"], name="webhooks_de_state_1bc1d8_idx"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "sending")), fields=("state",), name="one_delivery_at_a_time"
            ),
        ),
    ]
