"""What a spreadsheet shows for a value, under the usual number formats."""

import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

_LITERAL = r'"[^"]*"|\\.|[_*].|\[\$[^\]]*\]|[-+$€£¥ ()%]'
_NUMBER = re.compile(rf"((?:{_LITERAL})*)([#,]*[0,]*)(?:\.(0*)(#*))?((?:{_LITERAL})*)")
_DATE_PART = re.compile(rf"(?i)y+|m+|d+|h+|s+|am/pm|{_LITERAL}|.")
_DATE_CODES = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}
_DIGITS = Context(prec=400, rounding=ROUND_HALF_UP)


def as_shown(value: Any, code: str) -> str | None:
    """The cell's text, or None under a format that is not known here."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    sections = re.sub(r"\[[A-Za-z]{3,}\d*\]", "", code).split(";")  # without colours
    if isinstance(value, int | float):
        return _number(value, sections)
    return _moment(value, sections[0]) if isinstance(value, date | time) else None


def _number(value: float, sections: list[str]) -> str | None:
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    section = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    if sections[section].lower() in ("general", "@"):
        return plain
    match = _NUMBER.fullmatch(sections[section])
    if not match or not match[2].strip(",") or match[2].endswith(","):
        return None
    before, whole, fixed, optional, after = match.groups("")
    scaled = abs(Decimal(plain)) * (100 if "%" in re.sub(r'"[^"]*"|\\.', "", before + after) else 1)
    rounded = scaled.quantize(Decimal(10) ** -len(fixed + optional), context=_DIGITS)
    integer, _, fraction = f"{rounded:f}".partition(".")
    integer = f"{int(integer):,}" if "," in whole else integer.lstrip("0").zfill(whole.count("0"))
    fraction = "." + fraction.rstrip("0").ljust(len(fixed), "0") if fixed or optional else ""
    sign = "-" if value < 0 and section == 0 and rounded else ""
    return f"{sign}{_literal(before)}{integer}{fraction}{_literal(after)}"


def _literal(code: str) -> str:
    return re.sub(r'"([^"]*)"|\\(.)|[_*].|\[\$([^\]-]*)[^\]]*\]', lambda match: "".join(match.groups("")), code)


def _moment(value: date | time, code: str) -> str | None:
    if not isinstance(value, datetime):
        value = datetime.combine(value, time()) if isinstance(value, date) else datetime.combine(date.min, value)
    parts = _DATE_PART.findall(code)
    letters = [part[0].lower() for part in parts if part[0].isalpha()]
    hour = (value.hour - 1) % 12 + 1 if "a" in letters else value.hour
    shown, seen = [], 0
    for part in parts:
        if not part[0].isalpha():
            shown.append(_literal(part))
            continue
        minutes = letters[seen - 1 : seen] == ["h"] or letters[seen + 1 : seen + 2] == ["s"]
        numbers = {"d": value.day, "m": value.minute if minutes else value.month, "h": hour, "s": value.second}
        if part.lower() in _DATE_CODES:
            shown.append(value.strftime(_DATE_CODES[part.lower()]))
        elif letters[seen] in numbers and len(part) <= 2:
            shown.append(str(numbers[letters[seen]]).zfill(len(part)))
        else:
            return None
        seen += 1
    return None if "0" in parts or "[" in parts else "".join(shown)
