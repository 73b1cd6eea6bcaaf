"""How late a hand-in is, and what that costs. Pure."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo

from autograder.course.settings import Late

MOST_DAYS = 366
_DAY = timedelta(days=1)
_AMOUNT = r"(\d{1,6}(?:[.,]\d*)?|[.,]\d+) ?"
_LENGTH = re.compile(
    rf"(?:{_AMOUNT}d(?:ays?)?,? ?)?(?:{_AMOUNT}h(?:ours?|rs?)?,? ?)?"
    rf"(?:{_AMOUNT}m(?:inutes?|ins?)?)?"
)
_DATE = re.compile(
    r"(?:until )?(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})"
    r"(?:,?[ t](\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)? ?(z|[-+]\d\d:\d\d)?)?"
)


@dataclass(frozen=True)
class Extension:
    days: float = 0.0  # by the course's clocks, so 23:59 stays the deadline when summer time ends
    more: timedelta = timedelta()  # by a stopwatch


@dataclass(frozen=True)
class Deadline:
    due: datetime | None
    zone: tzinfo
    policy: Late

    def days_late(self, handed_in: datetime, extension: Extension) -> int:
        """Each day begun counts."""
        if self.due is None:
            return 0
        end = self._extended(self.due, extension)
        moment = (handed_in - timedelta(minutes=self.policy.grace_minutes)).timestamp()
        if moment <= end.timestamp():
            return 0
        days = max(1, math.floor((moment - end.timestamp()) / 86400) - 1)
        while moment > (end + timedelta(days=days)).timestamp():
            days += 1
        return days

    def days_entered(self, days: float, extension: Extension) -> int:
        """From the days that staff typed in."""
        granted = extension.days + extension.more / _DAY
        if self.due:
            granted = (self._extended(self.due, extension) - self.due.astimezone(self.zone)) / _DAY
        return max(0, math.ceil(round(days - granted, 6)))

    def until(self, moment: datetime) -> Extension:
        """The extension that ends at `moment`, or none if that is no later than the due date."""
        seconds = moment.timestamp() - self.due.timestamp() if self.due else 0
        return Extension(more=timedelta(seconds=max(0, seconds)))

    def read_extension(self, text: str) -> Extension:
        """From `3 h`, `1 day 90 min`, or a date. Raises ValueError with what is wrong."""
        text = " ".join(text.lower().split())
        if date := _DATE.fullmatch(text):
            return self.until(self._read_date(date))
        if not (length := _LENGTH.fullmatch(text)):
            raise ValueError("is not like 2, 3 h or 2030-10-04 17:00")
        days, hours, minutes = (float(part.replace(",", ".")) for part in length.groups("0"))
        if days + hours / 24 + minutes / 1440 > MOST_DAYS:
            raise ValueError(f"is more than {MOST_DAYS} days")
        return Extension(days, timedelta(hours=hours, minutes=minutes))

    def _extended(self, due: datetime, extension: Extension) -> datetime:
        if extension.days:
            due = due.astimezone(self.zone) + timedelta(days=extension.days)
        return (due.astimezone(timezone.utc) + extension.more).astimezone(self.zone)

    def _read_date(self, date: re.Match[str]) -> datetime:
        """A spreadsheet saves a date in its own order. Only one reading may be possible."""
        if self.due is None:
            raise ValueError("is a date, and the assignment has no due date")
        first, second, third = map(int, date.group(1, 2, 3))
        hour, minute = int(date[4] or 23), int(date[5] or 59)
        if date[7]:
            hour = hour % 12 + 12 * (date[7] == "pm")
        year = third if third > 99 else 2000 + third
        days = (
            [(first, second, third)]
            if first > 99
            else [(year, first, second), (year, second, first)]
        )
        readings = set()
        for y, m, d in days:
            # It lasts to the end of its minute. Spreadsheets add seconds of :00.
            clock = f"{hour:02}:{minute:02}:{int(date[6] or 0) or 59:02}"
            offset = (date[8] or "").replace("z", "+00:00")
            try:
                moment = datetime.fromisoformat(f"{y:04}-{m:02}-{d:02}T{clock}{offset}")
            except ValueError:
                continue
            moment = moment.replace(tzinfo=moment.tzinfo or self.zone)
            if timedelta() <= moment - self.due <= MOST_DAYS * _DAY:
                readings.add(moment)
        if not readings:
            raise ValueError("is not a date in the year after the due date")
        if len(readings) > 1:
            raise ValueError("could be either of two dates: write it like `until 2030-10-04 17:00`")
        return readings.pop()


def penalty(earned: float, days: int, policy: Late) -> float:
    """Rounded to a hundredth, in the student's favour."""
    if policy.max_days is not None and days > policy.max_days:
        return earned
    return math.floor(earned * min(100, days * policy.percent_per_day) + 1e-6) / 100


def slip_days_to_spend(earned: float, days: int, left: int, policy: Late) -> int:
    """The fewest that save all that can be saved."""
    most = min(days, left, left if policy.max_slip_days is None else policy.max_slip_days)
    return min(range(most + 1), key=lambda spent: penalty(earned, days - spent, policy))
