from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("subjects", "0002_forget_words_of_the_deleted")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Bar", "Suppression"),
                migrations.AlterModelTable("Suppression", "subjects_bar"),
            ]
        )
    ]
