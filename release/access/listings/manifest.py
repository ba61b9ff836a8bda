from release.access.listings import policies

MANIFEST = [
    *policies.POLICIES,
]
