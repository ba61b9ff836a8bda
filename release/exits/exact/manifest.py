from release.exits.exact import actions

MANIFEST = [
    actions.FIRST,
    actions.SECOND,
]
