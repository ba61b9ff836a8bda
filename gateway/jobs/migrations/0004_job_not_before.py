from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_job_outages")]

    operations = [migrations.AddField("job", "not_before", models.DateTimeField(null=True))]
