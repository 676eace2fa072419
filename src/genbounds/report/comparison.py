"""Set published figures beside the obtained ones."""

from collections.abc import Sequence

from genbounds.core.arrays import Row
from genbounds.report.tables import Tables, variant_label


def published_rows(tables: Tables, points: Sequence[Row]) -> list[Row]:
    """``obtained`` is the mean over the seeds that converged."""
    values = tables.quantities(only_sloped=False)
    means = values.groupby(["variant", "quantity", "m"])["value"].mean().to_dict()
    return [
        {"m": point["m"], **point["swept"], "quantity": point["quantity"]}
        | {
            "published": point["published"],
            "obtained": means.get((variant_label(point["swept"]), point["quantity"], point["m"])),
            "source": point["source"],
        }
        for point in points
    ]
