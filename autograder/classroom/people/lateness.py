"""How late a hand-in is, and what that costs. Pure."""

import math
from datetime import datetime, timedelta

from autograder.course.settings import CourseSettings, Late, course_zone


def days_late(handed_in: datetime, due: datetime, extension: float, course: CourseSettings) -> int:
    """Days go by the course's clocks, so 23:59 stays the deadline when summer time ends."""
    zone = course_zone(course.timezone)
    grace = timedelta(minutes=course.late.grace_minutes)

    def deadline(days: int) -> float:
        return (due.astimezone(zone) + timedelta(days=extension + days)).timestamp()

    moment = (handed_in - grace).timestamp()
    days = max(0, math.floor((moment - deadline(0)) / 86400) - 1)
    while moment > deadline(days):
        days += 1
    return days


def days_entered(days: float, extension: float) -> int:
    """From the days that staff typed in."""
    return max(0, math.ceil(round(days - extension, 2)))


def penalty(earned: float, days: int, policy: Late) -> float:
    """Rounded to a hundredth, in the student's favour."""
    if policy.max_days is not None and days > policy.max_days:
        return earned
    return math.floor(earned * min(100, days * policy.percent_per_day) + 1e-6) / 100
