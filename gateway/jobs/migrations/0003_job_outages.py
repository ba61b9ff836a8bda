from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_job_problem")]

    operations = [
        migrations.AlterField(
            model_name="job", name="attempts", field=models.PositiveIntegerField(default=0)
        ),
        migrations.AddField(model_name="job", name="outages", field=models.PositiveIntegerField(default=0)),
    ]
