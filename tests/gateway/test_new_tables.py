"""An empty database gets its tables straight from the models. The suite's own is made by the migrations."""

from contextlib import closing

import pytest
from django.db import connection, migrations
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from gateway.setup import migrating
from tests.processes.installation import installation


def shape(database):
    """Without the order of columns and the names of keys, which Django looks up when it needs them."""
    look, found = database.introspection, {"applied": set(MigrationRecorder(database).applied_migrations())}
    with database.cursor() as cursor:
        # Django's own migration gives that one a wider id than its model does. It stays empty.
        for table in set(look.table_names(cursor)) - {"auth_group_permissions"}:
            columns = {
                (each.name, each.type_code, each.display_size, each.null_ok, each.default, each.collation)
                for each in look.get_table_description(cursor, table)
            }
            rules = [
                str([rule.get(key) for key in ("columns", "unique", "foreign_key", "check", "index")])
                for rule in look.get_constraints(cursor, table).values()
            ]
            found[table] = columns, sorted(rules)
    return found


@pytest.mark.slow
@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
def test_they_are_those_that_the_migrations_make(tmp_path):
    with installation(tmp_path) as site, closing(connection.copy()) as new:
        name = site.env.get("DATABASE_URL", "").rpartition("/")[2].partition("?")[0]
        new.settings_dict["NAME"] = name or str(tmp_path / "new.sqlite3")
        migrating.create_tables(new)
        assert shape(new) == shape(connection)


def test_no_migration_has_sql_that_a_new_database_would_miss():
    written = MigrationLoader(None).disk_migrations
    assert len(written) > 90
    steps = ((name, step) for name, each in written.items() for step in each.operations)
    assert [name for name, step in steps if isinstance(step, migrations.RunSQL)] == []
