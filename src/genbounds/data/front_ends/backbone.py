"""Run a model of ``transformers`` on images."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn import functional

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.usercode import accepted
from genbounds.data.front_ends.pretrained import PREPROCESSOR, Pretrained

IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
BRIGHTEST = 16  # above this, pixels are bytes that no divisor has scaled


def _load(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,  # these would be code from the hub
            output_loading_info=True,
        )
    except Exception as error:  # each kind of model raises its own
        reason = str(error).strip().splitlines()[0]
        raise GenboundsError(
            f"transformers cannot load {folder} without running its code ({reason}). "
            "Name another model."
        ) from error
    # The pooler is not used. Any other missing weight would be drawn anew at each load.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise GenboundsError(f"The weights in {folder} have no {missing[0]}. Name another model.")
    return getattr(model, "vision_model", model)


class Backbone:
    def __init__(self, settings: Pretrained, device: str) -> None:
        self._model = _load(Path(settings.path).parent).to(device).eval()
        self._settings, self._device = settings, device
        preprocessor = settings.settings_in(PREPROCESSOR)
        self._mean, self._deviation = (
            torch.tensor(preprocessor.get(name, usual), device=device).reshape(-1, 1, 1)
            for name, usual in IMAGENET.items()
        )

    @torch.no_grad()
    def features(self, x: Array) -> Array:
        if x.max() > BRIGHTEST:
            raise GenboundsError(
                "A backbone takes pixels in [0, 1]. For bytes, set data.divisor: 255."
            )
        shape, size = self._settings.shape, self._settings.size
        images = torch.tensor(x, dtype=torch.float32, device=self._device).reshape(-1, *shape)
        images = functional.interpolate(images, size, mode="bicubic", antialias=True)
        options = accepted(self._model.forward, interpolate_pos_encoding=True)
        hidden = self._model((images - self._mean) / self._deviation, **options).last_hidden_state
        if hidden.ndim == 4:
            pooled = hidden.mean(dim=(2, 3))
        else:
            pooled = hidden[:, 0] if self._settings.token == "first" else hidden.mean(dim=1)
        return functional.normalize(pooled).cpu().numpy()
