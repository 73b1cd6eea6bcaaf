"""--on modal. Each call must fit the real client's signature; a process stands in for a sandbox."""

import inspect
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from class_course import RIGHT, UNMASKED, Classroom

from autograder.classroom import workflow
from autograder.remote import machine
from scripts.sample_class import write_export

pytestmark = pytest.mark.slow


def like(real, stand_in):
    """`stand_in`, which gets the arguments by the names that `real` gives them."""
    signature = inspect.signature(real)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    bind = signature.replace(parameters=parameters).bind
    return lambda *args, **kwargs: stand_in(**bind(*args, **kwargs).arguments)


class Service:
    def __init__(self, modal, monkeypatch):
        self.modal, self.created, self.builds = modal, [], 0
        self.running = self.most_at_once = 0
        self.refuse = set()  # the sandboxes, by number, that there is no room for
        monkeypatch.setattr(modal.App, "lookup", like(modal.App.lookup, lambda **_: "app"))
        monkeypatch.setattr(modal.Sandbox, "create", like(modal.Sandbox.create, self.create))
        count = like(modal.Image.build, self.count_build)
        monkeypatch.setattr(modal.Image, "build", lambda image, *args: count(*args) or image)

    def count_build(self, app):
        self.builds += 1

    def create(self, **settings):
        from modal.container_process import ContainerProcess
        from modal.io_streams import StreamReader, StreamWriter

        self.created.append(settings)
        if len(self.created) in self.refuse:
            raise self.modal.exception.ResourceExhaustedError("No GPU is free.")
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        processes = []

        def execute(args, text):
            assert text is False and hasattr(StreamReader, "__iter__")
            pipe = subprocess.PIPE
            environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
            process = subprocess.Popen(args, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
            processes.append(process)
            stdin = SimpleNamespace(
                write=like(StreamWriter.write, lambda data: process.stdin.write(data)),
                drain=like(StreamWriter.drain, process.stdin.flush),
            )
            streams = {"stdin": stdin, "stdout": process.stdout, "stderr": process.stderr}
            assert set(streams) <= set(dir(ContainerProcess))
            return SimpleNamespace(**streams)

        def terminate():
            self.running -= 1
            processes[0].terminate()
            processes[0].wait()

        real = self.modal.Sandbox
        return SimpleNamespace(
            exec=like(real.exec, execute), terminate=like(real.terminate, terminate)
        )


def test_each_submission_gets_a_sandbox_and_a_run_resumes(tmp_path, monkeypatch, capsys):
    modal = pytest.importorskip("modal")
    service = Service(modal, monkeypatch)
    monkeypatch.setattr(machine, "_IN_SANDBOX", str(tmp_path / "opt"))
    room = Classroom(tmp_path, 'card = "H100"\n[modal]\nminutes = 7\nconcurrency = 2\n')
    write_export(room.export, [RIGHT, UNMASKED, RIGHT])
    request = replace(room.request(), jobs=0)

    service.refuse, options = {3, 4}, workflow.ClassOptions(on="modal")
    _, failures = workflow.grade_class(request, options, print)
    assert list(failures) == ["student-03"] and "No GPU is free" in failures["student-03"]
    assert "GPU minutes of Modal's H100!" in capsys.readouterr().out
    assert (service.builds, service.most_at_once, service.running) == (1, 2, 0)
    assert [row["earned"] for row in room.table().values()][:2] == ["70", "50"]
    _, failures = workflow.grade_class(request, options, print)
    assert list(failures) == ["student-03"] and len(service.created) == 4  # only it is tried again
    for settings in service.created:
        assert isinstance(settings["image"], modal.Image) and settings["block_network"]
        assert (settings["gpu"], settings["timeout"]) == ("H100!", 420)


def test_the_real_client_without_a_login_is_exit_3(autograder, tmp_path):
    pytest.importorskip("modal")
    with socket.create_server(("127.0.0.1", 0)) as server:  # so that it can reach nothing else
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        environment = {"HOME": str(tmp_path), "MODAL_SERVER_URL": address}
        done = autograder("doctor", "--on", "modal", env=environment)
    assert done.returncode == 3 and "modal setup" in done.stderr
