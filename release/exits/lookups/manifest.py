from release.exits.lookups import bulk, policies, views

MANIFEST = [
    bulk.READ,
    bulk.ANSWER,
    bulk.WRITE,
    views.SECTION,
    *policies.POLICIES,
]
