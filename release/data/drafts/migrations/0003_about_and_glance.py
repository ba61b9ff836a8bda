from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [
        ("drafts", "0002_typed_and_one_name"),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="about",
            field=models.CharField(
                choices=[
                    ("public", "It is already public"),
                    ("organizations", "It is about organizations"),
                    ("people", "It is about people"),
                ],
                default="people",
                max_length=13,
            ),
        ),
        migrations.AddField(
            model_name="draft",
            name="glance",
            field=gateway.fields.EncryptedField(context="draft.glance", null=True),
        ),
    ]
