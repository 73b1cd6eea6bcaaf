"""Reading text and showing it. Assignments' given files import these names from here."""

from autograder.text.decoding import decode
from autograder.text.display import clip, counted, printable, suggest

__all__ = ["clip", "counted", "decode", "printable", "suggest"]
