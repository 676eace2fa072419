"""Mirror a training set. S′ depends on no network, so all models trained on it share it."""

from typing import TYPE_CHECKING

from genbounds.data.synthetic import DISTRIBUTIONS
from genbounds.pipeline.running import NoSettings, running
from genbounds.store.examples import SampleFile

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, NoSettings) as job:
    sample = SampleFile(snakemake.input.sample).load()
    s_prime = job.part("data", DISTRIBUTIONS).mirror(sample)
    SampleFile(snakemake.output.s_prime).save(s_prime, job.origin())
