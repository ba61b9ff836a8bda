import django.db.models.deletion
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [
        ("partners", "0002_pushes"),
    ]

    operations = [
        migrations.CreateModel(
            name="MessageSeed",
            fields=[
                (
                    "partner",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="partners.partner",
                    ),
                ),
                ("secret", gateway.fields.EncryptedField(context="message_seed.secret")),
            ],
        ),
        migrations.AddField(
            model_name="partner",
            name="protection",
            field=models.CharField(
                choices=[
                    ("none", "A token alone"),
                    ("signed", "Signed"),
                    ("encrypted", "Signed and encrypted"),
                ],
                default="none",
                max_length=10,
            ),
        ),
    ]
