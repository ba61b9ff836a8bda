from gateway.downloads import building
from gateway.downloads.models import StoredFile
from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Folder, ReplayStep, Stage, Why

MANIFEST = [
    building.BUILD,
    Receiver(ticking, building.forget_outdated),
    Folder(StoredFile.FOLDER, StoredFile),
    ReplayStep(Stage.LOG_OUT, lambda _: building.remove(StoredFile.objects.all()), [StoredFile]),
    Exempt(StoredFile, erasure="It goes when the rows that it was made from are replaced."),
    Exempt(StoredFile, retention=Why.TIDIED, reconciliation=Why.NO_RESULT),
]
