import datetime

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("publications", "0002_expired_draws"),
    ]

    operations = [
        migrations.AddField(
            model_name="draw",
            name="allowed",
            field=models.DurationField(default=datetime.timedelta(seconds=60)),
        ),
        migrations.AddField(
            model_name="draw",
            name="descriptor",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="draw",
            name="due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="draw",
            name="size",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="draw",
            name="starts_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="publication",
            name="ground",
            field=models.CharField(
                blank=True,
                choices=[
                    ("quality", "The result is not accurate enough to be of use."),
                    ("risk", "The result was judged too risky to release."),
                    ("purpose", "The release does not suit its stated purpose."),
                    ("other", "The department decided not to release this result."),
                    (
                        "too_few",
                        "The noisy number of rows that pass the filter is too small for one person to be lost among them. Widen the filter, or use a larger ε.",
                    ),
                ],
                max_length=10,
            ),
        ),
    ]
