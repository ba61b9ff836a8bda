from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("archives", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Shelf", "SectionWeight"),
                migrations.AlterModelTable("SectionWeight", "archives_shelf"),
            ]
        )
    ]
