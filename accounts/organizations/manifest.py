from accounts.organizations import policies

MANIFEST = [
    *policies.POLICIES,
]
