"""Fetching and pinning hub models, against a mock hub on this machine, and choosing the device."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import torch
from huggingface_hub import constants

from emofuse import hardware, weights
from emofuse.errors import UserError

NAME, OLD, NEW = "lab/model", "a" * 40, "b" * 40
FILES = ["config.json", "preprocessor_config.json", "model.safetensors"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, parts = self.server, self.path.partition("?")[0].split("/")
        hub.requests.append(self.path)
        if parts[1] == "api":
            commit = parts[-1] if parts[-1] in (OLD, NEW) else hub.main
            body = json.dumps({"id": NAME, "sha": commit, "siblings": [{"rfilename": f} for f in hub.files]}).encode()
        else:
            commit = hub.main if parts[4] == "main" else parts[4]
            body = f"{parts[5]} at {commit}".encode()
        self.send_response(503 if hub.down else 200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET" and parts[-1] != hub.broken:
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    vars(server).update(main=OLD, files=FILES, requests=[], broken=None, down=False)
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the library's retries
    (tmp_path / "params.yaml").touch()
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


def fetch(root):
    folder = weights.model(NAME, root, str).path
    return folder.name, sorted(path.name for path in folder.iterdir())


def test_a_project_keeps_its_revision_here_and_on_another_machine(hub, tmp_path, monkeypatch):
    assert fetch(tmp_path) == (OLD, sorted(FILES))
    hub.main = NEW
    for file in FILES:  # as another program would
        assert Path(huggingface_hub.hf_hub_download(NAME, file)).parent.name == NEW
    hub.requests.clear()
    assert fetch(tmp_path)[0] == OLD and not hub.requests
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "another cache"))
    assert fetch(tmp_path) == (OLD, sorted(FILES))


def test_nothing_is_pinned_outside_a_project(hub, tmp_path):
    (tmp_path / "params.yaml").unlink()
    assert fetch(tmp_path)[0] == OLD and not (tmp_path / "weights.lock").exists()


def test_a_cache_that_another_program_partly_filled_is_completed_and_serves_without_the_hub(hub, tmp_path):
    for file in ("config.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(NAME, file)
    hub.down = True
    assert fetch(tmp_path) == (OLD, ["config.json", "model.safetensors"])
    hub.down = False
    assert fetch(tmp_path) == (OLD, sorted(FILES))


def test_an_interrupted_download_gets_a_clear_line_and_is_finished_by_the_next_run(hub, tmp_path):
    shards = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
    hub.files, hub.broken = ["config.json", "model.safetensors.index.json", *shards], shards[1]
    with pytest.raises(UserError, match="Can't get lab/model"):
        fetch(tmp_path)
    hub.broken = None
    assert fetch(tmp_path) == (OLD, sorted(hub.files))


def test_one_copy_of_the_weights_is_fetched(hub, tmp_path):
    copies = ["model.fp32-00001-of-00002.safetensors", "model.safetensors.index.fp32.json", "pytorch_model.bin"]
    hub.files = [*FILES, *copies, "flax_model.msgpack", "onnx/config.json"]
    assert fetch(tmp_path) == (OLD, sorted(FILES))


def test_a_gpu_that_torch_has_no_kernels_for_gives_way_to_the_cpu(monkeypatch, capsys):
    def launch(*_, **__):
        raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device\nMore")

    monkeypatch.setattr(hardware, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", launch)
    assert hardware.device.__wrapped__() == "cpu"
    (line,) = capsys.readouterr().err.splitlines()
    assert "no kernel image" in line and "CPU" in line
