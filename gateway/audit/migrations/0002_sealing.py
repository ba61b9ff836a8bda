from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CheckpointCopy",
            fields=[
                ("batch", models.BigIntegerField(primary_key=True, serialize=False)),
                ("digest", models.CharField(max_length=64)),
                ("name", models.CharField(max_length=120)),
                ("text", models.TextField()),
                ("signed_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Fence",
            fields=[
                ("last_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("writers", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("format", models.PositiveSmallIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("entries", "Entries"), ("gap", "Gap"), ("expiry", "Expiry")], max_length=10
                    ),
                ),
                ("after_id", models.BigIntegerField()),
                ("last_id", models.BigIntegerField()),
                ("sealed_at", models.DateTimeField()),
                ("elapsed", models.BigIntegerField()),
                ("marks", models.BinaryField()),
                ("marks_digest", models.CharField(max_length=64)),
                ("entries_digest", models.CharField(max_length=64)),
                ("note", models.TextField(blank=True)),
                ("previous", models.CharField(max_length=64)),
                ("digest", models.CharField(max_length=64)),
                ("key_id", models.CharField(max_length=16)),
                ("mac", models.CharField(max_length=64)),
            ],
            options={
                "indexes": [models.Index(fields=["kind", "number"], name="audit_batch_kind_56d681_idx")],
            },
        ),
    ]
