import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0006_fed_datasets"),
        ("connections", "0002_connection_takes_deliveries"),
        ("publications", "0005_bulletins"),
        ("standing", "0003_further"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="FrontDelivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("recipient", models.CharField(max_length=200)),
                ("purpose", models.CharField(max_length=500)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("requested", "Awaiting a decision"),
                            ("active", "In force"),
                            ("rejected", "Rejected"),
                            ("ending", "Withdrawing its rows"),
                            ("ended", "Ended"),
                        ],
                        default="requested",
                        max_length=10,
                    ),
                ),
                ("place", models.CharField(max_length=64)),
                ("terms", models.JSONField()),
                ("mark", models.CharField(max_length=200, null=True)),
                ("held", models.CharField(blank=True, max_length=120)),
                ("through", models.CharField(blank=True, max_length=14)),
                ("problem", gateway.fields.EncryptedField(context="delivery.problem", null=True)),
                ("retry_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="connections.connection",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.dataset"
                    ),
                ),
                (
                    "publication",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="publications.publication",
                    ),
                ),
                (
                    "series",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="standing.series",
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
            name="Batch",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("number", models.CharField(max_length=14)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("sending", "Being delivered"),
                            ("sent", "Delivered"),
                            ("void", "Cancelled"),
                        ],
                        default="sending",
                        max_length=10,
                    ),
                ),
                ("mark", models.CharField(blank=True, max_length=200)),
                ("held", models.CharField(blank=True, max_length=120)),
                ("inserted", models.PositiveIntegerField()),
                ("updated", models.PositiveIntegerField()),
                ("deleted", models.PositiveIntegerField()),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="batches",
                        to="deliveries.frontdelivery",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.AddConstraint(
            model_name="frontdelivery",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["requested", "active", "ending"])),
                fields=("place",),
                name="one_delivery_to_a_table",
            ),
        ),
        migrations.AddConstraint(
            model_name="frontdelivery",
            constraint=models.CheckConstraint(
                condition=models.Q(("publication", None), ("series", None), _connector="OR"),
                name="one_thing_is_delivered",
            ),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(
                fields=("delivery", "number"), name="a_batch_number_is_used_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "sending")), fields=("delivery",), name="one_batch_at_a_time"
            ),
        ),
    ]
