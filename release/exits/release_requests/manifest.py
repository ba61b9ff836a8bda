from release.exits.release_requests import topics

MANIFEST = [
    topics.RELEASES,
]
