import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0001_initial"),
        ("ledger", "0003_neighbours_and_mergers"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="also_in",
            field=models.ManyToManyField(related_name="further_datasets", to="ledger.population"),
        ),
        migrations.AddField(
            model_name="dataset",
            name="named_population",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="ledger.population",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="by_person",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="version",
            name="overlaps",
            field=gateway.fields.EncryptedField(context="version.overlaps", null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="ready_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="size_is_public",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Separation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("shared", gateway.fields.EncryptedField(context="separation.shared")),
                ("reason", gateway.fields.EncryptedField(context="separation.reason")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "approver",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.population"
                    ),
                ),
                (
                    "population",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ledger.population"
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
    ]
