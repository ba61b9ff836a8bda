from typing import Any

from django.db import migrations, models

import gateway.fields

OPEN = ["working", "editing"]


def tell_apart(apps: Any, schema_editor: Any) -> None:
    """Of open drafts with one name the first keeps it. The others' stewards can now change theirs."""
    drafts = apps.get_model("drafts", "Draft").objects.using(schema_editor.connection.alias)
    taken = set()
    for id, slug in list(drafts.filter(state__in=OPEN).order_by("created_at").values_list("id", "slug")):
        if slug in taken:
            drafts.filter(id=id).update(slug=f"{slug[:70]}-{id.hex[:8]}")
        taken.add(slug)


class Migration(migrations.Migration):
    dependencies = [("drafts", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="typed",
            field=gateway.fields.EncryptedField(context="draft.typed", null=True),
        ),
        migrations.RunPython(tell_apart, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(
                condition=models.Q(state__in=OPEN), fields=("slug",), name="one_open_draft_of_a_name"
            ),
        ),
    ]
