from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("spending", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="horizon",
            name="before",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="horizon",
            name="population",
            field=models.CharField(blank=True, default="", max_length=80),
        ),
        migrations.AddField(
            model_name="raise",
            name="before",
            field=models.JSONField(default=list),
        ),
    ]
