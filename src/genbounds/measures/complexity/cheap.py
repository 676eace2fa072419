"""The measures that need no search, and so share a job."""

from genbounds.measures.complexity import norms, outputs

MEASURES = norms.MEASURES | outputs.MEASURES
