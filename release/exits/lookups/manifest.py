from release.exits.lookups import receipt_views

MANIFEST = [
    receipt_views.SECTION,
]
