from release.operations.user_import import actions

MANIFEST = [
    actions.WRAPPING,
]
