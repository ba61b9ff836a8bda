from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("publications", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="draw",
            name="state",
            field=models.CharField(
                choices=[
                    ("computing", "Computing"),
                    ("stored", "Stored"),
                    ("failed", "Failed"),
                    ("expired", "Expired"),
                ],
                default="computing",
                max_length=10,
            ),
        ),
    ]
