from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("credentials", "0005_lookups_by_certificate")]

    operations = [
        migrations.AlterField(
            model_name="change",
            name="mode",
            field=models.CharField(
                choices=[
                    ("merge", "Merge"),
                    ("replace", "Replace"),
                    ("subjects", "Replace some holders' records"),
                    ("correction", "Correction"),
                    ("revocations", "Revocations from a held import"),
                    ("replay", "Repeated after a restore"),
                ],
                max_length=12,
            ),
        ),
    ]
