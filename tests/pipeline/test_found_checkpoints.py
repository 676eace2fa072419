"""Which runs a folder or a pattern of checkpoints holds."""

from pathlib import Path

import pytest

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.settings.found_checkpoints import find_checkpoints


@pytest.fixture
def found(tmp_path):
    """Give each run as its files by epoch, with its initial weights first."""

    def find(files, written="."):
        for name in files.split():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        runs = find_checkpoints(written, [tmp_path])
        timed = ({"initial": run.initial, **run.earlier, run.epoch: run.final} for run in runs)
        return [{epoch: Path(file).name for epoch, file in k.items() if file} for k in timed]

    return find


def test_lightning(found, tmp_path):
    first, second = (f"logs/version_{k}/checkpoints" for k in (0, 1))
    files = f"{first}/epoch=9-step=50.ckpt {first}/epoch=10-step=55.ckpt {first}/last.ckpt"
    expected = [{10: "epoch=9-step=50.ckpt", 11: "epoch=10-step=55.ckpt"}, {None: "last.ckpt"}]
    assert found(f"{files} {second}/last.ckpt", "logs") == expected
    assert found("", "logs/**/*.ckpt") == expected
    for k, lr in enumerate(("0.1", "1e-3")):
        (tmp_path / f"logs/version_{k}/hparams.yaml").write_text(f"lr: {lr}\nwidth: 8")
    assert [run.settings for run in find_checkpoints("logs", [tmp_path])] == [
        {"lr": 0.1},
        {"lr": 0.001},
    ]


def test_the_trainer(found):
    files = (
        f"out/checkpoint-{k}/{name}"
        for k in (500, 1000)
        for name in ("model.safetensors", "optimizer.pt")
    )
    assert found(" ".join(files), "out") == [{500: "checkpoint-500", 1000: "checkpoint-1000"}]


def test_a_script_of_ones_own(found):
    assert found("a_init.pt a_epoch1.pt a_epoch2.pt b.pt optimizer.pt notes.txt") == [
        {"initial": "a_init.pt", 1: "a_epoch1.pt", 2: "a_epoch2.pt"},
        {None: "b.pt"},
    ]


def test_two_files_of_one_epoch_are_not_put_in_a_line(found):
    with pytest.raises(GenboundsError, match="may be different runs"):
        found("epoch=1-step=5.ckpt epoch=1-step=5-v1.ckpt")


def test_an_empty_folder(found):
    with pytest.raises(GenboundsError, match="there is no checkpoint in"):
        found("notes.txt")


@pytest.mark.parametrize("final", ["final.pt", "best.pt"])
def test_a_final_model_is_never_dropped_for_an_earlier_one(found, final):
    assert found(f"step5.pt step10.pt {final}") == [{5: "step5.pt", 10: "step10.pt"}, {None: final}]


def test_nor_is_the_model_at_the_top_of_a_trainers_folder(found):
    files = "out/model.safetensors out/checkpoint-5/model.safetensors out/init/model.safetensors"
    assert found(files, "out") == [
        {"initial": "init", 5: "checkpoint-5"},
        {"initial": "init", None: "out"},
    ]
