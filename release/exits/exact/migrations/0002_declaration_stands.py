from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("exact", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="declaration",
            name="stands",
            field=models.BooleanField(default=False),
        ),
    ]
