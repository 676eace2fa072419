"""A folder of images, with one subfolder for each class."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from genbounds.core.arrays import Array, Shape
from genbounds.core.errors import GenboundsError
from genbounds.core.lazy import MAX_STREAMED, fits, lazy, one_pass

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_IMAGES = 2_000_000
SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".heic", ".heif"),
}
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")


def image_files(folder: Path) -> list[Path]:
    """List the images by name, without the hidden files that operating systems add."""
    found: list[Path] = []
    for entry in folder.iterdir():
        for path in entry.rglob("*") if entry.is_dir() else [entry]:
            is_hidden = any(k.startswith((".", "__MACOSX")) for k in path.relative_to(folder).parts)
            if path.suffix.lower() in SUFFIXES and not is_hidden:
                found.append(path)
            if len(found) > MAX_IMAGES:
                raise GenboundsError(f"{folder} holds over {MAX_IMAGES:,} images. Use fewer.")
    depths = {len(path.relative_to(folder).parts) for path in found}
    if min(depths, default=0) != 2:
        example = f", such as {min(found, key=lambda path: len(path.parts))}" if found else ""
        raise GenboundsError(
            f"{folder} must hold a folder of images for each class, and it has "
            f"{'others' if found else 'none'}{example}. If it has a training and a test set, name "
            "those as `path` and `test_path`."
        )
    return sorted(found, key=lambda path: path.parts)


def _opened(path: Path, is_grey: bool | None, size: Sequence[int] | None) -> "Image":
    """Give the image as a viewer shows it: upright, and on white where it is transparent."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=FORMATS) as file:
            image = ImageOps.exif_transpose(file)
    except Exception as error:  # Each kind of damage raises its own.
        raise GenboundsError(
            f"{path} cannot be read as an image ({type(error).__name__}). Remove it, or save it as "
            "PNG or JPEG."
        ) from error
    if image.mode == "F":
        raise GenboundsError(f"{path} holds floats of no known scale. Save the images as npz.")
    if image.mode.startswith("I"):  # Pillow would clip these 16 bits.
        image = Image.fromarray((np.asarray(image) // 257).clip(0, 255).astype(np.uint8))
    is_grey = image.mode in ("1", "L", "LA") if is_grey is None else is_grey
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if is_grey else "RGB")
    return image.resize((size[1], size[0]), Image.Resampling.BICUBIC) if size else image


def _common_shape(paths: Sequence[Path], pixels: Callable[[Path], Array]) -> Shape:
    """All images must have one size. Grey ones get three channels if any other has."""
    channels, *size = pixels(paths[0]).shape
    for path in paths[1:]:
        own_channels, *own_size = pixels(path).shape
        if own_size != size:
            raise GenboundsError(
                f"{path} has another size than {paths[0]}. Set `shape` under data, as in "
                "[3, 64, 64], and all are resized to it."
            )
        channels = max(channels, own_channels)
    return channels, *size


def read_images(folders: Sequence[Path], shape: Sequence[int] | None) -> list[tuple[Array, Array]]:
    """Return each folder's images as bytes, with their channels first, and its labels."""
    if shape and (len(shape) != 3 or shape[0] not in (1, 3)):
        raise GenboundsError("For images, `shape` has 1 or 3 channels, a height and a width.")
    files = [image_files(folder) for folder in folders]
    paths = [path for listed in files for path in listed]

    def pixels(path: Path) -> Array:
        image = _opened(path, shape[0] == 1 if shape else None, shape[1:] if shape else None)
        return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)

    one = tuple(shape or _common_shape(paths, pixels))
    if not fits((len(paths), *one), MAX_STREAMED):
        raise GenboundsError(
            f"{len(paths):,} images like {paths[0]} are over the limit of {MAX_STREAMED:,} "
            "numbers. Set a smaller `shape` under data, as in [3, 64, 64]."
        )

    def read(rows: Array) -> Array:
        return np.array([np.broadcast_to(pixels(paths[row]), one) for row in rows])

    size, count = (len(paths), *one), len(files[0])
    x = read(np.arange(len(paths))) if fits(size, one_pass()) else lazy(read, size, np.uint8)
    labels = (
        np.array([path.relative_to(folder).parts[0] for path in listed])
        for folder, listed in zip(folders, files, strict=True)
    )
    return list(zip((x[:count], x[count:]), labels, strict=False))
