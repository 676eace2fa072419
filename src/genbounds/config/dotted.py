"""Settings by their dotted names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from genbounds.config.base import Settings


def _entries(settings: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield prefix + name, value
        if isinstance(value, Mapping):
            yield from _entries(value, f"{prefix}{name}.")


def by_dotted_name(settings: Settings) -> dict[str, Any]:
    """Sections as well as the settings in them."""
    return dict(_entries(settings.model_dump(mode="json"), ""))


class Variety:
    """In how many ways the variants of a study differ."""

    def __init__(self, variants: Sequence[Settings]) -> None:
        self._variants = variants
        self._counts: dict[tuple[str, ...], int] = {}

    def apart_from(self, keys: tuple[str, ...]) -> int:
        def rest(variant: Settings) -> str:
            named = tuple(f"{key}." for key in keys)
            entries = by_dotted_name(variant).items()
            return repr(
                [
                    e
                    for e in entries
                    if not (isinstance(e[1], Mapping) or f"{e[0]}.".startswith(named))
                ]
            )

        if keys not in self._counts:
            self._counts[keys] = len(set(map(rest, self._variants)))
        return self._counts[keys]
