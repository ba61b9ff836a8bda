import uuid

import django.utils.timezone
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("key", models.CharField(max_length=100, unique=True)),
                ("builder", models.CharField(max_length=40)),
                ("recipe", gateway.fields.EncryptedField(context="download.recipe")),
                ("language", models.CharField(max_length=10)),
                ("owner_id", models.UUIDField(db_index=True, null=True)),
                ("source", models.CharField(blank=True, max_length=120)),
                ("parts", models.JSONField(null=True)),
                ("size", models.BigIntegerField(default=0)),
                ("sm3", models.CharField(blank=True, max_length=64)),
                ("problem", models.JSONField(null=True)),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
