"""A study's model, with what is known of it before any training."""

from typing import NamedTuple

from genbounds.core.arrays import Shape
from genbounds.core.errors import GenboundsError
from genbounds.networks import own
from genbounds.networks.facts import ModelFacts, chain_facts
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.network import Architecture
from genbounds.networks.saved_weights import WeightsFile
from genbounds.pipeline.job_maker import JobMaker, Part
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.planner import DataSize
from genbounds.pipeline.settings.model import OwnModel
from genbounds.pipeline.settings.study import Experiment

MAX_PARAMETERS = 250_000_000


class PlannedModel(NamedTuple):
    part: Part
    architecture: Architecture
    facts: ModelFacts


def plan_model(
    maker: JobMaker, study: Experiment, size: DataSize, shape: Shape | None
) -> PlannedModel:
    """``shape`` is that of one input, for a model that does not take flat rows."""
    model, outputs, contents = study.model, _outputs(maker, study, size.classes), None
    architecture: Architecture
    if isinstance(model, OwnModel):
        code, contents = maker.located_code("model.name", model.name)
        architecture = own.OwnModel(
            code.path,
            code.object,
            inputs=size.inputs,
            outputs=outputs,
            args=model.args,
            shape=shape,
            keeps_activation=not size.classes,
        )
    else:
        sizes = {"inputs": size.inputs, "outputs": outputs}
        architecture = model.planned(**sizes, shape=shape) if shape else model.planned(**sizes)
    with maker.about("model"):
        if isinstance(architecture, ModuleArchitecture):
            tried = maker.planner.trials.of(architecture, contents or {})
            assert tried.facts is not None
            facts, contents = tried.facts, tried.contents or None
        else:
            facts = chain_facts(architecture, outputs)
        one_logit_will_do = study.checkpoints and size.classes == 2
        if facts.outputs != outputs and not (one_logit_will_do and facts.outputs == 1):
            hint = " For one logit, set train.loss: logistic." if facts.outputs == 1 else ""
            raise GenboundsError(
                f"{model.name} gives {facts.outputs} outputs for an example, and this data and "
                f"loss need {outputs}. Take the argument outputs.{hint}"
            )
    if facts.parameters > MAX_PARAMETERS and contents is None:
        message = f"{facts.parameters:,} parameters are over the limit of {MAX_PARAMETERS:,}."
        raise maker.refusal("model.hidden", f"{message} Use narrower or fewer layers.")
    return PlannedModel(Part("model", hashed_form(architecture), contents), architecture, facts)


def _outputs(maker: JobMaker, study: Experiment, classes: int) -> int:
    model = study.model
    if not classes:
        return 1
    if not model.closed_form and study.train.loss != "logistic":
        return classes
    if classes != 2:
        key, what = ("model", model.name) if model.closed_form else ("train.loss", "logistic")
        message = f"{what} is for two classes, and the data has {classes}."
        raise maker.refusal(key, f"{message} Choose another, or use binary data.")
    return 1


def weights_part(maker: JobMaker, key: str, written: str, partial: bool = False) -> Part:
    with maker.about(key):
        path, contents = maker.planner.weights_file(written)
    return Part("weights", hashed_form(WeightsFile(path, partial)), contents)
