from release.operations.staff_home import sections

MANIFEST = [
    *sections.SECTIONS,
]
