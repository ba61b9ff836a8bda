from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grants", "0002_kinds"),
    ]

    operations = [
        migrations.AddField(
            model_name="grant",
            name="certificates_per_day",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
