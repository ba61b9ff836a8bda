from release.exits.lookups import policies, receipt_views

MANIFEST = [
    receipt_views.SECTION,
    *policies.POLICIES,
]
