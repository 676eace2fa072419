"""Run a pretrained model on images or on texts, with its own preprocessing."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn import functional

from genbounds.core.arrays import Array
from genbounds.core.errors import GenboundsError
from genbounds.core.hub import first_line, load_pretrained
from genbounds.core.usercode import accepted
from genbounds.data.front_ends.pretrained import PROCESSORS, BackboneFacts, Pretrained, Token

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BRIGHTEST = 16  # Above this, pixels are bytes that no divisor has scaled.
TOLERANCE = 1e-3
TRIAL_TEXTS = ("Good.", "A longer text, so that the other one is padded.")


class Backbone(Protocol):
    token: Token | None

    def features(self, x: Array) -> Array:
        """Each row of the result has the length 1."""


def _loaded(folder: Path) -> tuple[Any, bool]:
    """Also tell whether the files hold its pooler. Other missing weights would be random too."""
    model, drawn = load_pretrained(transformers.AutoModel, folder)
    if missing := [name for name in drawn if "pooler" not in name]:
        raise GenboundsError(f"The weights in {folder} have no {missing[0]}. Name another model.")
    return model, not drawn


class ImageBackbone:
    def __init__(self, settings: Pretrained, device: str) -> None:
        model, self._has_pooler = _loaded(folder := Path(settings.path).parent)
        self._model = getattr(model, "vision_model", model).to(device).eval()
        self._settings, self._device, config = settings, device, self._model.config
        if self._model.main_input_name != "pixel_values":
            raise GenboundsError(f"{folder} describes no backbone for images. Name another model.")
        self._channels, self._processor = getattr(config, "num_channels", 3), None
        if any((folder / name).exists() for name in PROCESSORS):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                folder, backend="pil", local_files_only=True, trust_remote_code=False
            )
        names = [name for name, _ in self._model.named_parameters()]
        self._has_class_token = any(k.endswith(("cls_token", "class_embedding")) for k in names)
        self._masks = bool(getattr(config, "mask_ratio", 0))
        config.mask_ratio = 0.0  # A masked autoencoder would hide random patches.
        self.token: Token | None = settings.token

    def _pixels(self, x: Array) -> Tensor:
        if x.max() > BRIGHTEST:
            raise GenboundsError(
                "A backbone takes pixels in [0, 1]. For bytes, set data.divisor: 255."
            )
        images = torch.tensor(x, dtype=torch.float32).reshape(-1, *self._settings.shape)
        images = functional.interpolate(images, self._settings.size, mode="bicubic", antialias=True)
        images = images.expand(-1, self._channels, -1, -1)
        if self._processor is None:
            mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])[..., None, None]
            return images.sub(mean).div(deviation)
        as_sized = {"do_resize": False, "do_center_crop": False}
        given = [*(255 * images).numpy()]
        processed = self._processor(given, input_data_format="channels_first", **as_sized)
        return torch.tensor(np.array(processed["pixel_values"]), dtype=torch.float32)

    @torch.no_grad()
    def features(self, x: Array) -> Array:
        options = accepted(self._model.forward, interpolate_pos_encoding=True)
        output = self._model(self._pixels(x).to(self._device), **options)
        hidden, pooled = output.last_hidden_state, output.get("pooler_output")
        are_maps = hidden.ndim == 4
        has_first = are_maps or self._has_class_token
        self.token = self.token or ("first" if has_first and not self._masks else "pooled")
        if self.token == "first" and not has_first:
            raise GenboundsError("the model has no class token. Remove `token`.")
        if self.token != "pooled" or pooled is None or not self._has_pooler:
            is_mean = self.token == "mean" or not has_first
            pooled = (
                hidden.mean(dim=(2, 3)) if are_maps else hidden.mean(1) if is_mean else hidden[:, 0]
            )
        return functional.normalize(pooled.flatten(1)).cpu().numpy()


class TextBackbone:
    token: Token | None = None

    def __init__(self, settings: Pretrained, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        if _loaded(folder := Path(settings.path).parent)[0].main_input_name != "input_ids":
            raise GenboundsError(f"{folder} describes no encoder of texts. Name another model.")
        self._model = SentenceTransformer(
            str(folder),
            device=device,
            local_files_only=True,
            trust_remote_code=False,
            model_kwargs={"dtype": torch.float32, "use_safetensors": True},
        )

    def features(self, x: Array) -> Array:
        return np.asarray(
            self._model.encode(x.tolist(), normalize_embeddings=True, show_progress_bar=False)
        )


@lru_cache(1)
def backbone_of(settings: Pretrained, device: str) -> Backbone:
    return ImageBackbone(settings, device) if settings.shape else TextBackbone(settings, device)


def tried(settings: Pretrained) -> BackboneFacts:
    """Find its width by running it, and see that an input's features depend on nothing else."""
    rng = np.random.default_rng(0)
    x = rng.random((2, *settings.shape)) if settings.shape else np.array(TRIAL_TEXTS, object)
    try:
        backbone = backbone_of(settings, "cpu")
        both, alone = backbone.features(x), backbone.features(x[:1])
    except GenboundsError:
        raise
    except Exception as error:  # Each kind of model raises its own.
        raise GenboundsError(
            f"it cannot be applied to such inputs ({first_line(error)})."
        ) from error
    if not np.linalg.norm(both[0] - alone[0]) < TOLERANCE:
        raise GenboundsError(
            "it gives the same input other features each time. Name another model."
        )
    return BackboneFacts(both.shape[1], backbone.token)
