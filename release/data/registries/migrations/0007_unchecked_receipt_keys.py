import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_sealing"),
        ("credentials", "0006_replacing_subjects"),
        ("partners", "0003_protection"),
    ]

    operations = [
        migrations.AlterField(
            model_name="receipt",
            name="event",
            field=models.OneToOneField(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="receipt",
                serialize=False,
                to="audit.event",
            ),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="partner",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="partners.partner",
            ),
        ),
    ]
