from gateway.manifests import Receiver
from release.exits.bulletins import actions, drawing, genres, official, policies, views
from release.exits.publications.states import stepped

MANIFEST = [
    genres.PRIVATE,
    genres.OFFICIAL,
    drawing.DRAW,
    Receiver(stepped, actions.follow),
    Receiver(stepped, official.follow),
    views.MENU,
    *policies.POLICIES,
]
