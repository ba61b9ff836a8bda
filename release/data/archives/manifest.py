from release.data.archives import compiling, feeding, permits, policies, views

MANIFEST = [
    permits.FEEDING,
    feeding.READ_FILE,
    compiling.COMPILE,
    views.SECTION,
    views.MENU,
    *policies.POLICIES,
]
