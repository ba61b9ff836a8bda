from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("web", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="storedresponse",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
    ]
