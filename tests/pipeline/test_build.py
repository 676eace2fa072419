"""Planning: from a checked config to its jobs."""

from support import plan_of, tiny

from genbounds.pipeline.config.load import load


def test_a_sweep_is_a_full_grid_over_any_settings():
    sweep = {"model.hidden": [[128], [64]], "analyses.margin_bounds.gamma": ["1e-1", 2]}
    variants = load({"studies": {"s": tiny(sweep=sweep)}}).studies["s"]
    assert [tuple(v.cells().values()) for v in variants] == [
        (0.1, "[64]"),
        (0.1, "[128]"),
        (2.0, "[64]"),
        (2.0, "[128]"),
    ]
    assert variants[1].settings.model.hidden == [128]
    assert sum(job.stage == "train" for job in plan_of(tiny(sweep=sweep)).jobs.values()) == 2
