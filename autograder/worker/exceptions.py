"""Turn an exception from student code into a finding, in the course's terms."""

import re

import torch

from autograder.emulator import exceptions
from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.worker.unstarted import is_stub_error


def explain(error: BaseException, journal: Journal) -> Finding:
    finding = exceptions.explain(error, journal)
    if finding.kind != "exception":
        return finding
    place, text = (finding.file, finding.line), str(error).strip()[:2000]
    if is_stub_error(error, journal):
        return Finding("not_started", "Not started.", *place)
    if isinstance(error, ModuleNotFoundError):
        message = f"The course's environment has no module {error.name}, and nor do your files."
        return Finding("import", message, *place)
    if isinstance(error, ImportError):
        return Finding("import", f"ImportError: {text.partition(' (/')[0]}", *place)
    if isinstance(error, SystemExit):
        return Finding("exit", f"Your code ended the program, with exit({error.code!r}).", *place)
    # CUDA's errors have no types of their own, so their text is all there is to go by.
    if isinstance(error, torch.OutOfMemoryError) or re.search(r"CUDA.*: out of memory", text):
        return Finding("too_large", "The GPU has too little free memory for this case.")
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return Finding("memory", "Your code asked for more memory than a task may use.", *place)
    if cause := re.search(
        r"(?:CUDA error|\[CUDA\]): (.*(illegal|misaligned|assert|launch fail).*)", text
    ):
        return Finding("illegal_access", f"The GPU stopped your kernel: {cause[1]}.")
    return finding
