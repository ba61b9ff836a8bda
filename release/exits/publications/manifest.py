from release.exits.publications import actions, delivery, drawing

MANIFEST = [
    actions.SPEND,
    actions.FIRST,
    actions.SECOND,
    actions.REVIEW,
    drawing.DRAW,
    delivery.DELIVER,
]
