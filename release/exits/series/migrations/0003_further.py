from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("standing", "0002_bulletins"),
    ]

    operations = [
        migrations.AddField(
            model_name="series",
            name="further",
            field=models.ManyToManyField(related_name="+", to="catalog.dataset"),
        ),
    ]
