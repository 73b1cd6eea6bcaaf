"""A system call filter for what Landlock leaves open: UDP, Unix sockets, and files' metadata.

libseccomp would need a system package on every machine, for a filter of a dozen instructions.
"""

import ctypes
import errno
import platform
import struct

from autograder.sandbox.confinement.system import PR_SET_SECCOMP, prctl

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# Each call's number on x86-64 and on arm64, where some do not exist.
_SOCKET, _SENDTO = (41, 198), (44, 206)
_ALWAYS = {
    "connect": (42, 203),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    "io_uring_setup": (425, 425),
    "unshare": (272, 97),
    "keyctl": (250, 219),
    "add_key": (248, 217),
}
_WITHOUT_NAMESPACES = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "truncate": (76, 45),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "mq_open": (240, 180),
}
_LOAD, _JUMP_EQUAL, _JUMP_ABOVE, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
_AF_UNIX = 1


def apply(*, in_namespaces: bool, for_sanitizer: bool) -> None:
    column, architecture = _ARCHITECTURES[platform.machine()]
    refused = {**_ALWAYS, **({} if in_namespaces else _WITHOUT_NAMESPACES)}
    if for_sanitizer:  # it connects to a Unix socket of the program it watches
        del refused["connect"]
    refuse, allow = (_RETURN, 0, 0, _REFUSE), (_RETURN, 0, 0, _ALLOW)
    program = [(_LOAD, 0, 0, 4), (_JUMP_EQUAL, 1, 0, architecture), refuse]
    program += [(_LOAD, 0, 0, 0), (_JUMP_ABOVE, 0, 1, 0x40000000), refuse]  # the x32 calls
    for numbers in refused.values():
        if (number := numbers[column]) is not None:
            program += [(_JUMP_EQUAL, 0, 1, number), refuse]
    # CUDA makes a Unix socket, and the worker sends, to no address, on the one that it has.
    for number, argument, allowed in ((_SOCKET[column], 0, _AF_UNIX), (_SENDTO[column], 5, 0)):
        program += [(_JUMP_EQUAL, 0, 4, number), (_LOAD, 0, 0, 16 + 8 * argument)]
        program += [(_JUMP_EQUAL, 1, 0, allowed), refuse, allow]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    prctl(PR_SET_SECCOMP, 2, ctypes.create_string_buffer(header))
