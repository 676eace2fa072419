import gzip
import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from support import tiny

from genbounds.core.errors import GenboundsError
from genbounds.data.idx import FASHION_MNIST, FILES, MNIST, Release, candidates, fetch

IMAGES = bytes([0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, 2, *range(8)])
LABELS = bytes([0, 0, 8, 1, 0, 0, 0, 2, 7, 3])
CONTENT = {file: IMAGES if "images" in file else LABELS for file in FILES.values()}
TOY = Release("toy", "Toy", (), tuple(hashlib.sha256(c).hexdigest() for c in CONTENT.values()))


@pytest.fixture
def server():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            _, mirror, file = self.path.split("/")
            if mirror == "forbidden":
                return self.send_error(403)
            body = gzip.compress(b"other" if mirror == "wrong" else CONTENT[file[:-3]])
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            cut = mirror == "cut" or (mirror == "flaky" and requests.count(self.path) == 1)
            return self.wfile.write(body[:15] if cut else body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield lambda *names: [f"http://127.0.0.1:{http.server_port}/{n}" for n in names], requests
        http.shutdown()


def assert_toy(arrays):
    np.testing.assert_array_equal(arrays["train/x"], np.arange(8).reshape(2, 4))
    np.testing.assert_array_equal(arrays["test/y"], [7, 3])


def test_bad_mirrors_are_passed_over_and_the_download_is_kept(server, tmp_path):
    mirrors, requests = server
    assert_toy(fetch(TOY, tmp_path, mirrors("forbidden", "cut", "wrong", "flaky"), pause=0))
    tried = [path.split("/")[1] for path in requests if "train-images" in path]
    assert tried == ["forbidden", "cut", "wrong", "flaky"] * 2
    assert_toy(fetch(TOY, tmp_path, []))


def test_without_a_good_mirror_it_says_what_to_put_where(server, tmp_path):
    with pytest.raises(GenboundsError) as caught:
        fetch(TOY, tmp_path, server[0]("forbidden", "cut", "wrong"), pause=0)
    for words in (
        "403",
        "IncompleteRead",
        "wrong checksum",
        str(tmp_path / "toy"),
        *FILES.values(),
    ):
        assert words in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("folder", "suffix"), [("toy", ""), ("Toy/raw", ""), ("Toy/raw", ".gz")])
def test_files_on_disk_are_found_in_either_layout(tmp_path, folder, suffix):
    (tmp_path / folder).mkdir(parents=True)
    for file, content in CONTENT.items():
        (tmp_path / folder / f"{file}{suffix}").write_bytes(
            gzip.compress(content) if suffix else content
        )
    assert_toy(fetch(TOY, tmp_path, []))


def test_a_wrong_file_on_disk_is_not_used_and_not_replaced(server, tmp_path):
    wrong = tmp_path / "toy" / "train-images-idx3-ubyte.gz"
    wrong.parent.mkdir()
    wrong.write_bytes(b"mine")
    assert_toy(fetch(TOY, tmp_path, server[0]("good")))
    assert wrong.read_bytes() == b"mine"


def real_folder(release):
    for folder in filter(None, (os.environ.get("GENBOUNDS_DATA_DIR"), "/usr/share/datasets")):
        if candidates(release, Path(folder), FILES["train/x"]):
            return Path(folder)
    return pytest.skip(f"{release.name}/ is not in GENBOUNDS_DATA_DIR")


def test_the_real_fashion_mnist_has_even_classes():
    arrays = fetch(FASHION_MNIST, real_folder(FASHION_MNIST), [])
    assert np.bincount(arrays["train/y"]).tolist() == [6000] * 10
    assert arrays["test/x"].shape == (10000, 784)


def test_the_real_mnist_through_the_workflow(project):
    data, train = {"name": "mnist", "binary": True}, {"batch_size": 8, "stop": {"epochs": 5}}
    study = tiny(data=data, train=train, sizes=[2000], sweep={"data.label_noise": [0, 1]})
    project.configure(studies={"s": study}, data_dir=str(real_folder(MNIST)), mirrors={"mnist": []})
    project.run("--until", "tables_s")
    true, random = project.table("runs").itertuples()
    assert true.test_error < 0.15
    assert random.test_error == pytest.approx(0.5, abs=0.03)
    assert len(set(project.input_of(true.checkpoint, "sample").array("indices"))) == 2000
    labels = project.input_of(true.checkpoint, "dataset").array("train/y")
    assert labels[:5].tolist() == [1, 0, 0, 0, 1]  # the digits 5, 0, 4, 1, 9


@pytest.mark.parametrize("folder", ["", "MNIST", "mnist/raw"])
def test_files_are_found_under_their_other_names(tmp_path, folder):
    (path := tmp_path / folder / "train-images.idx3-ubyte").parent.mkdir(
        parents=True, exist_ok=True
    )
    path.touch()
    assert candidates(MNIST, tmp_path, FILES["train/x"]) == [path]


def test_a_mirrors_url_is_asked_for_as_it_is_given(server, tmp_path, caplog):
    mirrors, requests = server
    with caplog.at_level("DEBUG", "genbounds"):
        assert_toy(fetch(TOY, tmp_path, mirrors("a%23b")))
    assert {path.split("/")[1] for path in requests} == {"a%23b"}
    assert "downloading" in caplog.text
