from release.exits.queries import policies

MANIFEST = [
    *policies.POLICIES,
]
