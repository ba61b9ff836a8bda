from release.exits.linked import drawing, erasure, genre

MANIFEST = [genre.LINKED, drawing.DRAW, erasure.ERASER]
