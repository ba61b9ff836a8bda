import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("partners", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("mark", models.CharField(max_length=32, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Shelf",
            fields=[
                ("section_name", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("weight", models.PositiveSmallIntegerField()),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("weight__lte", 100)), name="weights_end_at_100"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=60)),
                (
                    "partner",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="partners.partner",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("digest", models.CharField(max_length=32)),
                ("subject", models.CharField(max_length=32)),
                ("section_name", models.CharField(max_length=40)),
                ("year", models.PositiveSmallIntegerField()),
                ("points", models.FloatField()),
                ("particulars", gateway.fields.EncryptedField(context="archive.particulars")),
                ("updated_at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="records",
                        to="archives.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("section_name", models.CharField(max_length=40)),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Working on it"), ("applied", "Applied"), ("failed", "Failed")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("upload", models.CharField(blank=True, max_length=120)),
                ("sheet", models.CharField(blank=True, max_length=100)),
                ("header_row", models.PositiveIntegerField(null=True)),
                ("counts", models.JSONField(null=True)),
                ("reading", gateway.fields.EncryptedField(context="feed.reading", null=True)),
                ("problem", gateway.fields.EncryptedField(context="feed.problem", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "steward",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="archives.source"
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Compilation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("table_name", models.CharField(db_index=True, max_length=40)),
                ("terms", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Working on it"), ("applied", "Applied"), ("failed", "Failed")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("problem", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalog.dataset",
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
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "queued")),
                        fields=("table_name",),
                        name="one_compilation_at_a_time",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Permit",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("section_names", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Awaiting a decision"),
                            ("active", "In force"),
                            ("rejected", "Rejected"),
                            ("ended", "Ended"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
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
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ["pending", "active"])),
                        fields=("partner", "state"),
                        name="one_permit_and_one_proposal",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                condition=models.Q(("partner", None)), fields=("name",), name="one_list_of_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("name", ""), ("partner__isnull", False)),
                    models.Q(("partner", None), models.Q(("name", ""), _negated=True)),
                    _connector="OR",
                ),
                name="a_source_is_a_system_or_a_list",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                fields=["subject", "section_name", "year", "id"], name="archives_re_subject_256b0c_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["section_name"], name="archives_re_section_7e4244_idx"),
        ),
        migrations.AddIndex(
            model_name="feed",
            index=models.Index(fields=["source", "created_at"], name="archives_fe_source__54432e_idx"),
        ),
        migrations.AddConstraint(
            model_name="feed",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "queued")),
                fields=("source", "section_name"),
                name="one_feed_at_a_time",
            ),
        ),
    ]
