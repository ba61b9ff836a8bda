from gateway.manifests import Receiver
from release.exits.bulletins import actions, drawing, genres, official, policies
from release.exits.publications.states import stepped

MANIFEST = [
    genres.PRIVATE,
    genres.OFFICIAL,
    drawing.DRAW,
    Receiver(stepped, actions.follow),
    Receiver(stepped, official.follow),
    *policies.POLICIES,
]
