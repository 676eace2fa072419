"""A study's model, with what is known of it before any training."""

from dataclasses import replace
from typing import NamedTuple

from genbounds.core.arrays import Answers, Shape
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import CONFIG, WEIGHTS
from genbounds.networks import own
from genbounds.networks.facts import ModelFacts, chain_facts, check_size
from genbounds.networks.module_architecture import ModuleArchitecture
from genbounds.networks.network import Architecture
from genbounds.networks.saved_weights import WeightsFile
from genbounds.networks.settings import Trainable
from genbounds.networks.text_models import OfTokens, Transformers
from genbounds.pipeline.job_maker import JobMaker, Part
from genbounds.pipeline.keys import hashed_form
from genbounds.pipeline.planner import DataSize
from genbounds.pipeline.settings.model import OwnModel
from genbounds.pipeline.settings.study import Experiment


class PlannedModel(NamedTuple):
    part: Part
    architecture: Architecture
    facts: ModelFacts


def plan_model(
    maker: JobMaker, study: Experiment, size: DataSize, shape: Shape | None
) -> PlannedModel:
    """``shape`` is that of one input, for a model that does not take flat rows."""
    model, contents = study.model, None
    outputs = size.vocabulary if study.tokens == "next" else _outputs(maker, study, size.classes)
    answers: Answers = "classes" if size.classes else study.risk.answers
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
            answers=answers,
            takes_tokens=bool(study.tokens),
            dtype=size.dtype or own.OwnModel.dtype,
        )
    else:
        planned: dict[str, object] = {"inputs": size.inputs, "outputs": outputs}
        planned |= {"shape": shape} if shape else {}
        planned |= {"answers": answers} if isinstance(model, OfTokens) else {}
        if isinstance(model, Transformers):
            with maker.about("model.model"):
                contents = maker.planner.pretrained(model.model, model.revision, (CONFIG, *WEIGHTS))
            planned["path"] = next(iter(contents))
        architecture = model.planned(**planned)
    with maker.about("model"):
        if isinstance(architecture, ModuleArchitecture):
            tried = maker.planner.trials.of(architecture, contents or {})
            assert tried.facts is not None
            facts, contents = tried.facts, tried.contents or None
        else:
            facts = chain_facts(architecture, outputs)
        if isinstance(architecture, own.OwnModel) and not facts.minds_dtype:
            architecture = replace(architecture, dtype=own.OwnModel.dtype)
        has_spare_tokens = study.tokens == "next" and facts.outputs > outputs
        one_logit_will_do = study.checkpoints and size.classes == 2 and facts.outputs == 1
        if facts.outputs != outputs and not (has_spare_tokens or one_logit_will_do):
            hint = " For one logit, set train.loss: logistic." if facts.outputs == 1 else ""
            raise GenboundsError(
                f"{model.name} gives {facts.outputs} outputs for an example, and this data and "
                f"loss need {outputs}. Take the argument outputs.{hint}"
            )
    with maker.about("model.hidden"):
        check_size(facts.parameters if contents is None else 0)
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


def weights_part(maker: JobMaker, study: Experiment, key: str, written: str) -> Part:
    """Only the weights from which a study trains may lack some of the model's."""
    with maker.about(key):
        path, contents = maker.planner.weights_file(written)
    state = isinstance(study.model, Trainable) and study.model.state
    return Part(
        "weights", hashed_form(WeightsFile(path, not study.checkpoints, state or "")), contents
    )
