import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Move",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("recipe", models.CharField(max_length=40)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("wrapping", "Protecting passwords"),
                            ("done", "Imported"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="wrapping",
                        max_length=10,
                    ),
                ),
                ("accounts", models.PositiveIntegerField()),
                ("wrapped", models.PositiveIntegerField(default=0)),
                ("notes", models.JSONField(default=list)),
                ("problem", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Newcomer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("row", models.PositiveIntegerField()),
                ("details", gateway.fields.EncryptedField(context="newcomer.details")),
                ("blinded", gateway.fields.EncryptedField(context="newcomer.blinded", null=True)),
                ("password", models.CharField(blank=True, max_length=128)),
                (
                    "move",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="newcomers",
                        to="moving.move",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["move", "password"], name="moving_newc_move_id_46e80c_idx")],
            },
        ),
    ]
