from release.exits.linked import drawing, genre

MANIFEST = [genre.LINKED, drawing.DRAW]
