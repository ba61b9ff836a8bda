"""How large a file or a schema may be."""

from gateway.errors import TooLarge
from gateway.messages import Message

MIB = 2**20

MAX_UPLOAD_BYTES = 1024 * MIB  # MAX_ROWS of an ID number and eight other columns take over 800 MiB.
MAX_UNPACKED_BYTES = 2048 * MIB
MAX_ZIP_MEMBERS = 20_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 120_000_000
MAX_CELL_LENGTH = 32_767  # As in Excel.
MAX_WORKBOOK_CELLS = 40_000_000
MAX_WORKBOOK_MEMORY = 3072 * MIB
MAX_WORKBOOK_SECONDS = 300
MAX_PAGE_BYTES = 128 * MIB
MAX_PAGE_CELLS = 5_000_000
MAX_PAGE_DEPTH = 100
MAX_TAG_LENGTH = MIB // 2

MAX_SCHEMA_BYTES = 2 * MIB
MAX_SCHEMA_DEPTH = 16
MAX_NAME_LENGTH = 200
MAX_CATEGORIES = 10_000
MAX_BOUND = 2**53 - 1  # Up to here a float64 tells every whole number from its neighbours.
MIN_RANGE = 1e-12
MAX_ROWS_PER_UNIT = 1_000_000
MAX_LINKS = 20

# Titles, the header and notes do not count towards MAX_ROWS.
_SPARE_ROWS = 1_000


def workbook_memory(unpacked: int) -> int:
    """In proportion to the content, so that a tiny file with a vast extent fails at once."""
    return min(MAX_WORKBOOK_MEMORY, 768 * MIB + 16 * unpacked)


def workbook_text(unpacked: int) -> int:
    """Characters in all of a sheet's cells."""
    return min(512 * MIB, 32 * MIB + 4 * unpacked)


def workbook_seconds(unpacked: int) -> int:
    """Of processor time. Ten times what is usual, and soon over for an archive that lies about its size."""
    return min(MAX_WORKBOOK_SECONDS, 10 + unpacked // MIB)


def workbook_unpacked(size: int) -> int:
    """Real sheets pack to between a fifth and a fortieth."""
    return min(MAX_UNPACKED_BYTES, 32 * MIB + 100 * size)


def package_unpacked(size: int) -> int:
    return min(4 * MAX_UNPACKED_BYTES, 256 * MIB + 300 * size)


def has_too_many_members(archive: bytes) -> bool:
    """Told without opening the ZIP file, which costs ten times the size of its directory."""
    return archive.count(b"PK\x01\x02") > MAX_ZIP_MEMBERS


def text_cells(size: int) -> int:
    """A full table spends a byte on each cell at least. A wide line above many short ones does not."""
    return min(MAX_CELLS, 2_000_000 + 4 * size)


def too_large(template: str, /, **values: object) -> TooLarge:
    return TooLarge("file_too_large", Message(template, **values), field="file")


def check_upload(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise too_large(
            "The file is larger than the limit of %(limit)s MiB. Remove the columns that are not needed.",
            limit=MAX_UPLOAD_BYTES // MIB,
        )


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise too_large("The file has more than the limit of %(limit)s rows.", limit=f"{MAX_ROWS:,}")


def check_extent(rows: int, columns: int, most: int) -> None:
    """Refuses a grid before it is built."""
    check_rows(rows - _SPARE_ROWS)
    if columns > MAX_COLUMNS:
        raise too_large(
            "The file has more than the limit of %(limit)s columns. "
            "Delete the columns that are not needed, and any stray cells beside the table.",
            limit=f"{MAX_COLUMNS:,}",
        )
    if rows * columns > most:
        raise too_many_cells(most)


def too_many_cells(limit: int) -> TooLarge:
    return too_large(
        "The file has more than the limit of %(limit)s cells. "
        "Delete the columns that are not needed, and any stray cells far below or beside the table.",
        limit=f"{limit:,}",
    )


def cell_too_long(row: int) -> TooLarge:
    return too_large(
        "A cell in row %(row)s is longer than the limit of %(limit)s characters. "
        "Shorten it, or look for a quotation mark that is never closed.",
        row=row,
        limit=f"{MAX_CELL_LENGTH:,}",
    )
