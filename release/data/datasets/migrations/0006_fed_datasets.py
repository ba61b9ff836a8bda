from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0005_revised_schemas")]

    operations = [migrations.AddField("dataset", "is_fed", models.BooleanField(default=False))]
