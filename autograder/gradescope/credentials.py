"""What lets Gradescope's container reach a target, as files for the zip."""

import os
import subprocess
from pathlib import Path

import tomlkit

from autograder.errors import UsageError
from autograder.release.contents import Files
from autograder.remote.ssh import program

ALIAS = "gpu"  # what the container's ssh config calls the target
_MOST_JUMPS = 4


def for_modal() -> bytes:
    """Modal's own settings file. In the environment, tokens would pass to every child process."""
    tokens = {
        name: os.environ.get(f"MODAL_{name.upper()}") for name in ("token_id", "token_secret")
    }
    if not all(tokens.values()):
        raise UsageError(
            "Make a Modal token for Gradescope alone, and set MODAL_TOKEN_ID and "
            "MODAL_TOKEN_SECRET to it for this command."
        )
    return tomlkit.dumps({"default": {**tokens, "active": True}}).encode()


def for_ssh(host: str, key: Path | None) -> Files:
    """The host, its jump hosts and their public keys, as this user's ssh knows them."""
    if key is None:
        raise UsageError(
            "Gradescope needs a key of its own to log in. Make one with "
            f"`ssh-keygen -t ed25519 -N '' -f KEY`, allow it on {host}, and pass --key KEY."
        )
    if not key.is_file() or _call("ssh-keygen", "-y", "-P", "", "-f", str(key)) is None:
        raise UsageError(
            f"{key} is no private key that only you can read and that has no passphrase."
        )
    hops = _route(host, _MOST_JUMPS)
    names = [*(f"jump{number}" for number in range(1, len(hops))), ALIAS]
    config, known = [], []
    for before, name, hop in zip(["none", *names], names, hops, strict=False):
        config += [f"Host {name}", f"  ProxyJump {before}", f"  HostKeyAlias {name}"]
        config += [f'  {option} "{hop[option]}"' for option in ("hostname", "user", "port")]
        known += [f"{name} {public}" for public in _host_keys(hop)]
    return {"ssh_config": _text(config), "known_hosts": _text(known), "key": key.read_bytes()}


def local_ssh_config(folder: Path) -> Path:
    """In the container, where the files' paths are known at last."""
    (folder / "key").chmod(0o600)
    common = [
        *("Host *", "  BatchMode yes", "  IdentitiesOnly yes", "  StrictHostKeyChecking yes"),
        *(f'  IdentityFile "{folder}/key"', f'  UserKnownHostsFile "{folder}/known_hosts"'),
    ]
    path = folder / "whole_ssh_config"
    path.write_bytes((folder / "ssh_config").read_bytes() + _text(common))
    return path


def _route(host: str, jumps_left: int) -> list[dict[str, str]]:
    """ssh's settings for each host on the way, ending with this one."""
    shown = _call("ssh", "-G", "--", host)
    if shown is None or jumps_left < 0:
        raise UsageError(f"ssh cannot work out how to reach {host}. Try: ssh -G {host}")
    settings = dict(line.partition(" ")[::2] for line in shown.splitlines())
    if settings.get("proxycommand", "none") != "none":
        raise UsageError(f"{host} needs a ProxyCommand, which Gradescope lacks. Use ProxyJump.")
    jumps = [each for each in settings.get("proxyjump", "none").split(",") if each != "none"]
    routes = [_route(f"ssh://{jump.removeprefix('ssh://')}", jumps_left - 1) for jump in jumps]
    # As in ssh, only the first jump host's own jumps count.
    return [*(hop for route in routes[:1] for hop in route), *(r[-1] for r in routes[1:]), settings]


def _host_keys(hop: dict[str, str]) -> list[str]:
    name = hop["hostname"] if hop["port"] == "22" else f"[{hop['hostname']}]:{hop['port']}"
    name = hop.get("hostkeyalias", name)
    files = f"{hop['userknownhostsfile']} {hop['globalknownhostsfile']}".split()
    found = (_call("ssh-keygen", "-F", name, "-f", os.path.expanduser(file)) for file in files)
    lines = [line.split() for text in found for line in (text or "").splitlines()]
    keys = [" ".join(words[1:3]) for words in lines if words and words[0][0] not in "#@"]
    if not keys:
        raise UsageError(f"The key of the host {name} is not known here. Log in once with ssh.")
    return keys


def _call(name: str, *arguments: str) -> str | None:
    command = [program(name), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return None if done.returncode else done.stdout.decode(errors="replace")


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
