"""Dates. The order of day and month is decided for a whole column, and never guessed."""

import datetime
import re
from collections.abc import Collection

TIME = re.compile(r"[ T]+\d{1,2}:\d\d.*$")
FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *(f"%d{gap}{month}{gap}{year}" for gap in ("-", " ", "") for month in ("%b", "%B") for year in ("%Y", "%y")),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y")
MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")


def _try(cell: str, formats: Collection[str]) -> datetime.date | None:
    for candidate in formats:
        try:
            date = datetime.datetime.strptime(TIME.sub("", cell), candidate).date()
        except ValueError:
            continue
        if date.year >= 1900:
            return date
    return None


def date_formats(cells: Collection[str]) -> tuple[str, ...]:
    """The formats that read a column. Raises ValueError where it reads both day-first and month-first."""
    readings = {cell: (_try(cell, DAY_FIRST), _try(cell, MONTH_FIRST)) for cell in cells}
    day_first = any(day and not month for day, month in readings.values())
    month_first = any(month and not day for day, month in readings.values())
    if day_first != month_first:
        return FORMATS + (DAY_FIRST if day_first else MONTH_FIRST)
    if unclear := [cell for cell, (day, month) in readings.items() if day != month]:
        raise ValueError(
            f"its dates, such as {unclear[0]!r}, do not show whether the day or the month comes first. "
            "Write them as 2024-01-31, or pass --date_format d/m/Y or --date_format m/d/Y"
        )
    return FORMATS + DAY_FIRST


def user_format(text: str) -> str:
    """`d/m/Y` as strptime wants it. A bundle's config would read a leading % as a macro."""
    return re.sub(r"%?([dmYybB])", r"%\1", text)


def date(cell: str, formats: Collection[str]) -> datetime.date:
    if not (found := _try(cell, formats)):
        raise ValueError("expected a date such as 2024-01-31")
    return found
