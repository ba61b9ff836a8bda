from gateway.jobs import policies

MANIFEST = [
    *policies.POLICIES,
]
