"""These measures need no search, so they share one job."""

from genbounds.measures.complexity import norms, outputs

MEASURES = norms.MEASURES | outputs.MEASURES
