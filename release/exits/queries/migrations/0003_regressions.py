from django.db import migrations

import gateway.fields


class Migration(migrations.Migration):
    dependencies = [("queries", "0002_statements")]

    operations = [
        migrations.AddField(
            model_name="inquiry",
            name="regression",
            field=gateway.fields.EncryptedField(context="inquiry.regression", null=True),
        ),
    ]
