from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="OfficialRecord",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("facts", gateway.fields.EncryptedField(context="official_record.facts")),
                ("published", models.BooleanField(default=False)),
            ],
        ),
    ]
