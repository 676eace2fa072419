"""Numbers and names in a config mean what a person typed."""

import json

import pytest
from support import plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.pipeline.config.load import load, load_file
from genbounds.pipeline.config.reading import read_config


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "c.yaml").write_text(text)
        return read_config(tmp_path / "c.yaml")

    return read


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("[064, 089, 1_000, 0x10, -07]", [64, 89, 1000, 16, -7]),
        ("[1:5, 2026-01-02, 1.5:3]", ["1:5", "2026-01-02", "1.5:3"]),
        ("[10,500]", [10, 500]),
        ("{hidden:[8], hold_out:, lr: .5e3}", {"hidden": [8], "hold_out": None, "lr": 500.0}),
        (
            "{args: {p: 1e-2, q: 1E3, on: yes, label: 3}}",
            {"args": {"p": 0.01, "q": 1000.0, "on": True, "label": 3}},
        ),
        ("{args: {widths: {0: 5}}}", {"args": {"widths": {0: 5}}}),
        ("{cases: {on: {}, yes: {}, 1.10: {}}}", {"cases": {"on": {}, "yes": {}, "1.10": {}}}),
        ("{cases: {label: {train.lr: 1}}}", {"cases": {"label": {"train.lr": 1}}}),
        (
            "{data: {label: no, ignore: [01, 1.10]}}",
            {"data": {"label": "no", "ignore": ["01", "1.10"]}},
        ),
        ("{data: {divisor: {label: 2}}}", {"data": {"divisor": {"label": 2}}}),
        ("{a: &x {b: 1}, c: {<<: *x, d: 2}}", {"a": {"b": 1}, "c": {"b": 1, "d": 2}}),
    ],
)
def test_values(read, text, meant):
    assert read(f"studies: {{s: {text}}}") == {"studies": {"s": meant}}


def test_studies_keep_their_names(read):
    assert list(read("studies: {no: {}, 1.10: {}, 007: {}}")["studies"]) == ["no", "1.10", "007"]


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("hidden: [1,024]", "1,024 is two numbers in a list; for one, write 1024"),
        ("a: " + "[" * 3000 + "]" * 3000, "nested over 40 deep"),
        (ALIASES, "over 2,000,000 values"),
        ("a: &a [*a]", "over 2,000,000 values"),
        ("[a]: 1", "a key must be a name"),
        ("a: !!int x", "no YAML text"),
    ],
    ids=range(6),
)
def test_refusals(read, text, words):
    with pytest.raises(GenboundsError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("study", "words"),
    [
        (tiny(seeds=["1:5"]), "'1:5' is not allowed. Give a whole number"),
        (tiny(analyses={"trajectory": {"steps": 3}}), "takes no keys"),
        (
            tiny(
                cases={f"c{k}": {} for k in range(10)},
                sweep={"train.lr": [-1] * 300, "train.momentum": [-1] * 300},
            ),
            "900,000 runs are over 100,000",
        ),
    ],
)
def test_limits_and_faults_are_found_before_a_sweep_is_expanded(study, words):
    with pytest.raises(GenboundsError, match=words):
        load({"studies": {"s": study}})


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_every_command_reads_a_config_alike(project, encoding):
    study = tiny(description="é", train__lr=1e-05, model={"name": "mlp", "hidden": [64]})
    text = json.dumps({"studies": {"s": study}}, indent="\t", ensure_ascii=False)
    (path := project.folder / "c.json").write_bytes(text.replace("64", "064").encode(encoding))
    (variant,) = load_file(path).studies["s"]
    assert variant.settings == load({"studies": {"s": study}}).studies["s"][0].settings
    if encoding == "utf-16":
        (train,) = (job for job in plan_of(study).jobs.values() if job.stage == "train")
        assert train.key in project.genbounds("run", "c.json", "--dry-run")
