"""From a text file's bytes to UTF-8, a block at a time, so that a large file is never held as a `str`."""

import codecs
import io
import re
from collections.abc import Iterator

import charset_normalizer

from gateway.errors import Invalid
from gateway.messages import Message

# Characters. The allocator maps anything this large by itself, so a freed block goes back to the system.
BLOCK = 2**25
_SAMPLE = 2**16
_NOT_TABLES = ("%PDF-", "{\\rtf")
# No such byte is part of a longer character, in either encoding.
_BOUNDARY = re.compile(rb"[\x00-\x2f]")
_LONE_ACCENT = re.compile(rb"(?<=[A-Za-z])[\xc0-\xff](?=[A-Za-z])|(?<![\x80-\xff])[\xc0-\xff](?=[a-z]{2})")
_FOREIGN_WORD = re.compile(r"[A-Za-z]*+[^\x00-\x7f][A-Za-z\x80-\U0010ffff]*+|[A-Za-z]++")
_LATIN = r"[A-Za-z\xa0-\u024f\u02bb\u02bc\u0300-\u036f]"
_REAL_WORD = re.compile(
    rf"(?=.*[A-Za-z]){_LATIN}+|[A-Za-z¡£¥§©®°±²³µ·¼½¾¿×÷àáèéΑ-Ωα-ω]|[A-Za-z¥°²³µμΩ]+"
    r"|[Ά-Ω]*[ά-ώ]*|[ЁЄІЇА-Я]*[а-яёєії]*|[\u05d0-\u05ea]{3,}|[\u0621-\u0652]{3,}"
)


def utf8_blocks(data: bytes) -> Iterator[bytes]:
    """Lines end in a line feed, and each block at a line's end unless the line is longer than a block."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding=_encoding(data))
    first = True
    try:
        while block := text.read(BLOCK) + text.readline(BLOCK):
            if first and (block.startswith(_NOT_TABLES) or block[:1024].count("\0") * 4 > len(block[:1024])):
                raise _unreadable()
            yield (block.removeprefix("\ufeff") if first else block).encode()
            first = False
    except UnicodeError:
        raise _unreadable() from None


def _unreadable() -> Invalid:
    message = Message(
        "The file is neither a workbook nor a table in UTF-8, GB18030 or UTF-16 text. "
        "Save it as XLSX, or as CSV in UTF-8."
    )
    return Invalid("unreadable_file", message, field="file")


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    sample = _telling_part(data)
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "gb18030"], threshold=float("inf"), preemptive_behaviour=False
    )
    # Ranking by language would read a lone × or é in valid UTF-8 as a Chinese character.
    if data.startswith(codecs.BOM_UTF8) or any("utf_8" in match.could_be_from_charset for match in matches):
        return "gb18030" if _is_utf8_by_chance(sample) else "utf_8"
    # The ül of Müller in a Western code page is a valid, and very rare, character of GB18030.
    if 2 * len(_LONE_ACCENT.findall(sample)) > len(sample.translate(None, bytes(range(128)))):
        raise _unreadable()
    return "gb18030"


def _telling_part(data: bytes) -> bytes:
    """From where the file stops being ASCII."""
    start = next((at for at in range(0, len(data), _SAMPLE) if not data[at : at + _SAMPLE].isascii()), 0)
    end = start + 4 * _SAMPLE
    boundary = _BOUNDARY.search(data, end, end + 4 * _SAMPLE)
    return data[start : boundary.start() if boundary else end + 4 * _SAMPLE]


def _is_utf8_by_chance(sample: bytes) -> bool:
    """女 and 硕士 in GB18030 are also valid UTF-8, as Ů and ˶ʿ, which are words of no language."""
    if not re.fullmatch(rb"(?:[\x00-\x7f]++|[\xc2-\xd7][\xa1-\xbf])*+", sample):
        return False
    return not all(map(_REAL_WORD.fullmatch, set(_FOREIGN_WORD.findall(sample.decode()))))
