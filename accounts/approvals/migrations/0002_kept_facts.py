from django.db import migrations

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="kept_facts",
            field=gateway.fields.EncryptedField(context="approval.kept_facts", null=True),
        ),
    ]
