"""One spelling for each ID number and credit code, so that one subject is never taken for two. No Django.

Messages never quote the number: they end up in reports and logs.
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from datetime import date

from stdnum.cn import ric, uscc

from gateway.errors import Invalid
from gateway.messages import Message

RESIDENT_ID = "resident_id"
USCC = "uscc"
CODE = "code"
MAX_LENGTH = 64

# Spaces, invisible marks, and the apostrophe that people type to make a spreadsheet keep text.
_PADDING = re.compile(r"[\s\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff'‘’]")
_RESIDENT_ID = re.compile(r"[0-9]{17}[0-9X]")
_SAVED_AS_NUMBER = re.compile(r"[0-9](\.[0-9]+)?E\+[0-9]+|[0-9]{16,}\.0+|[0-9]{1,3}(,[0-9]{3}){5,}(\.0+)?")

# Gives the credit codes that were issued with a wrong check character, and that a steward has admitted.
admitted_codes: Callable[[], Collection[str]] = frozenset


def _refuse(message: Message) -> Invalid:
    return Invalid("invalid_identifier", message)


def _compact(text: str) -> str:
    compact = _PADDING.sub("", unicodedata.normalize("NFKC", text)).upper()
    if not compact:
        raise _refuse(Message("The identifier is blank."))
    if len(compact) > MAX_LENGTH:
        raise _refuse(Message("An identifier has at most %(limit)s characters.", limit=MAX_LENGTH))
    if _SAVED_AS_NUMBER.fullmatch(compact):
        raise _refuse(
            Message(
                "The identifier was saved as a number, and a spreadsheet keeps only 15 digits of one. "
                "Format the column as text and enter it again."
            )
        )
    return compact


def _eighteen_characters(text: str) -> str:
    number = _compact(text).replace("-", "")
    if re.fullmatch(r"[0-9]{15}", number):
        stem = f"{number[:6]}19{number[6:]}"
        return stem + ric.calc_check_digit(stem + "0")
    if not _RESIDENT_ID.fullmatch(number):
        raise _refuse(Message("An ID number has 17 digits followed by a digit or X."))
    return number


def resident_id(text: str) -> str:
    """The 18-character form. Districts are not checked: codes retire, and permits have their own."""
    number = text if _RESIDENT_ID.fullmatch(text) else _eighteen_characters(text)
    if number[-1] != ric.calc_check_digit(number):
        raise _refuse(Message("The ID number's check digit does not match. Look for a mistyped digit."))
    try:
        date(int(number[6:10]), int(number[10:12]), int(number[12:14]))
    except ValueError:
        raise _refuse(Message("The ID number's date of birth does not exist.")) from None
    return number


def unchecked_credit_code(text: str) -> str:
    code = _compact(text).replace("-", "")
    if not re.fullmatch(r"[0-9A-HJ-NPQRTUWXY]{18}", code):
        raise _refuse(Message("A credit code has 18 digits and letters, and never I, O, S, V or Z."))
    return code


def check_character_fits(code: str) -> bool:
    return bool(code[-1] == uscc.calc_check_digit(code))


def credit_code(text: str) -> str:
    code = unchecked_credit_code(text)
    if not check_character_fits(code) and code not in admitted_codes():
        raise _refuse(
            Message(
                "The credit code's check character does not match. Look for a typing error. "
                "If the licence shows it so, a data steward can admit it under Registries."
            )
        )
    return code


NORMALIZERS: dict[str, Callable[[str], str]] = {RESIDENT_ID: resident_id, USCC: credit_code, CODE: _compact}


def normalize(kind: str, text: str) -> str:
    return NORMALIZERS[kind](text)
