"""Settings by their dotted names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from genbounds.core.settings import Settings


def _entries(settings: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield prefix + name, value
        if isinstance(value, Mapping):
            yield from _entries(value, f"{prefix}{name}.")


def by_dotted_name(settings: Settings) -> dict[str, Any]:
    """List the sections as well as the settings in them."""
    return dict(_entries(settings.model_dump(mode="json"), ""))


class VariantCounter:
    """This counts the variants of a study that still differ once some keys are left out."""

    def __init__(self, variants: Sequence[Settings]) -> None:
        self._variants = variants
        self._counts: dict[tuple[str, ...], int] = {}

    def apart_from(self, keys: tuple[str, ...]) -> int:
        def rest(variant: Settings) -> str:
            left_out = tuple(f"{key}." for key in keys)
            kept = [
                (name, value)
                for name, value in by_dotted_name(variant).items()
                if not isinstance(value, Mapping) and not f"{name}.".startswith(left_out)
            ]
            return repr(kept)

        if keys not in self._counts:
            self._counts[keys] = len(set(map(rest, self._variants)))
        return self._counts[keys]
