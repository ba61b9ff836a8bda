from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="name_index",
            field=models.CharField(blank=True, db_index=True, default="", max_length=40),
        ),
        migrations.AddField(
            model_name="user",
            name="proposed_name",
            field=gateway.fields.EncryptedField(context="user.proposed_name", null=True),
        ),
    ]
