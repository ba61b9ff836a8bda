from release.exits.lookups import policies, views

MANIFEST = [
    views.SECTION,
    *policies.POLICIES,
]
