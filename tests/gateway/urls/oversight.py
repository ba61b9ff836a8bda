from gateway.messages import Message
from release.oversight.alerts import actions
from release.oversight.alerts.models import Alert
from tests.gateway.urls.callers import ANYONE, AUDITOR, allow, page

TABLE = {
    "/api/v1/signing-keys": allow(get=ANYONE),
    "/api/v1/audit/seal": allow(get=AUDITOR),
    "/api/v1/audit/checkpoint": allow(get=AUDITOR),
    "/api/v1/audit/export": allow(post=AUDITOR),
    "/api/v1/audit/alerts": allow(get=AUDITOR),
    "/api/v1/audit/alerts/{alert}/acknowledge": allow(post=AUDITOR),
    "/api/v1/audit/verification": allow(get=AUDITOR, post=AUDITOR),
    "/audit/verify": page(AUDITOR),
    "/audit/checkpoint": page(AUDITOR),
    "/audit/export/csv": page(AUDITOR),
    "/alerts": page(AUDITOR),
    "/alerts/{alert}": page(AUDITOR),
}


def objects(world, made):
    actions.raise_alert(Alert.Kind.VERIFICATION, "log", size=1, messages=[Message("Damaged.")])
    return {"alert": Alert.objects.get()}
