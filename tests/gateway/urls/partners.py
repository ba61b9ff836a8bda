from release.data.registries import admitted_codes
from release.exits.lookups.models import BulkLookup
from release.oversight.webhooks import actions as webhooks
from tests.gateway.urls.callers import (
    ADMIN,
    AUDITOR,
    OWNER,
    PARTNER,
    QUESTION,
    SECURITY,
    STEWARDS,
    USERS,
    allow,
    page,
)
from tests.world import COMMISSIONER, PURPOSE

# Nothing is sent to it: a delivery starts on commit, and the walk never commits.
ADDRESS = "https://partner.example/hook"
BATCH = {"credential": COMMISSIONER, "purpose": PURPOSE, "subjects": [QUESTION["subject"]]}
MANAGERS = ADMIN | OWNER
OVERSEERS = MANAGERS | SECURITY

TABLE = {
    "/api/v1/lookups": allow(post=PARTNER, body=QUESTION),
    "/api/v1/lookups/batch": allow(post=PARTNER, body=BATCH),
    "/api/v1/receipts": allow(get=USERS | PARTNER),
    "/receipts": page(USERS),
    "/api/v1/receipts/check": allow(post=PARTNER | AUDITOR, body={"receipt": "{receipt}"}),
    "/audit/receipt": page(USERS),
    "/api/v1/bulk-lookups": allow(get=USERS | PARTNER, post=USERS | PARTNER),
    "/api/v1/bulk-lookups/{bulk}": allow(get=OWNER),
    "/api/v1/bulk-lookups/{bulk}/cancel": allow(post=OWNER),
    "/api/v1/bulk-lookups/{bulk}/download": allow(get=OWNER),
    "/bulk-lookups": page(USERS),
    "/bulk-lookups/{bulk}": allow(get=OWNER),
    "/bulk-lookups/{bulk}/cancel": allow(post=OWNER),
    "/bulk-lookups/{bulk}/download": allow(get=OWNER),
    "/api/v1/imports/{change}/choices": allow(post=STEWARDS),
    "/api/v1/imports/{change}/reopen": allow(post=STEWARDS),
    "/api/v1/registries/{registry}/complete": allow(post=STEWARDS),
    "/registries/{registry}/complete": page(STEWARDS),
    "/api/v1/admitted-codes": allow(get=STEWARDS | AUDITOR, post=STEWARDS),
    "/api/v1/admitted-codes/{admission}/withdraw": allow(post=STEWARDS),
    "/admitted-codes": page(STEWARDS | AUDITOR),
    "/admitted-codes/{admission}/withdraw": allow(post=STEWARDS),
    "/api/v1/webhooks": allow(get=USERS | PARTNER, post=USERS | PARTNER, body={"url": ADDRESS}),
    "/api/v1/webhooks/{webhook}": allow(get=OVERSEERS),
    "/api/v1/webhooks/{webhook}/secret": allow(post=MANAGERS),
    "/api/v1/webhooks/{webhook}/remove": allow(post=OVERSEERS),
    "/api/v1/webhooks/{webhook}/test": allow(post=MANAGERS),
    "/api/v1/webhooks/{webhook}/deliveries": allow(get=OVERSEERS),
    "/api/v1/webhooks/{webhook}/deliveries/{delivery}/redeliver": allow(post=MANAGERS),
    "/webhooks": page(USERS),
    "/webhooks/new": page(USERS),
    "/webhooks/{webhook}": page(OVERSEERS),
    "/webhooks/{webhook}/change": allow(post=OVERSEERS, body={"remove": ""}),
}


def objects(world, made):
    owner = made["owner"]
    webhook = world.approve(webhooks.register(actor=owner, partner=made["system"], url=ADDRESS), world.admin)
    return {
        "webhook": webhook,
        "bulk": BulkLookup.objects.create(
            grant=made["application"], holder_stamp=owner.stamp, as_of="2024-01-01", format="csv"
        ),
        "delivery": webhooks.send_test(actor=owner, webhook=webhook),
        "admission": admitted_codes.admit(
            actor=world.steward, code="91520100MA6D0000A0", evidence="营业执照"
        ),
    }
