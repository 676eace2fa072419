"""Every front end, by its name in a config."""

from genbounds.data.front_ends.features import FrontEnd
from genbounds.data.front_ends.gradients import Gradients
from genbounds.data.front_ends.scattering import Scattering

FRONT_ENDS: dict[str, type[FrontEnd]] = {"gradients": Gradients, "scattering": Scattering}
