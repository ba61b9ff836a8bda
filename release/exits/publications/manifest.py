from release.exits.publications import actions, delivery, drawing, policies

MANIFEST = [
    actions.SPEND,
    actions.FIRST,
    actions.SECOND,
    actions.OFFICIAL,
    actions.OFFICIAL_SECOND,
    actions.REVIEW,
    drawing.DRAW,
    delivery.DELIVER,
    *policies.POLICIES,
]
