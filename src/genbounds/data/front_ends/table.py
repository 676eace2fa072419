"""Every front end, by its name in a config. Each has the methods ``features`` and ``apply``, and
treats each input alone, so that no statistic of the data enters."""

from typing import Annotated

from genbounds.core.parts import refusing_planned
from genbounds.core.settings import by_name
from genbounds.data.front_ends.gradients import Gradients
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.data.front_ends.scattering import Scattering

FRONT_ENDS: dict[str, type[Gradients | Scattering | Pretrained]] = {
    "gradients": Gradients,
    "scattering": Scattering,
    "pretrained": Pretrained,
}
FrontEnd = Annotated[
    Gradients | Scattering | Pretrained, by_name(FRONT_ENDS), refusing_planned(FRONT_ENDS)
]
