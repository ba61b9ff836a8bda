from django import template

from release.exits.publications import naming
from release.tables.schema import Schema

register = template.Library()


@register.filter
def titled(items: list[str], schema: Schema) -> list[str]:
    """Items such as `age=30`, with each column by its title."""
    return [*map(naming.item_titler(schema), items)]


@register.filter
def column_title(name: str, schema: Schema) -> str:
    return schema.label(name)
