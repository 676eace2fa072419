"""Every front end, by its name in a config."""

from genbounds.data.front_ends.front_end import FrontEnd
from genbounds.data.front_ends.gradients import Gradients
from genbounds.data.front_ends.pretrained import Pretrained
from genbounds.data.front_ends.scattering import Scattering

FRONT_ENDS: dict[str, type[FrontEnd]] = {
    "gradients": Gradients,
    "scattering": Scattering,
    "pretrained": Pretrained,
}
