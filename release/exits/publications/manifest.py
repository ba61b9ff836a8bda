from gateway.manifests import Receiver
from release.exits.publications import actions, delivery, downloads, drawing, policies
from release.exits.publications.states import stepped

MANIFEST = [
    actions.SPEND,
    actions.FIRST,
    actions.SECOND,
    actions.OFFICIAL,
    actions.OFFICIAL_SECOND,
    actions.REVIEW,
    drawing.DRAW,
    delivery.DELIVER,
    delivery.STOP,
    downloads.FILE,
    Receiver(stepped, delivery.stop_if_withdrawn),
    Receiver(stepped, downloads.forget_withdrawn),
    *policies.POLICIES,
]
