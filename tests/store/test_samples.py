import h5py
import numpy as np
import pytest
from support import plan_of, tiny

from genbounds.core.errors import GenboundsError
from genbounds.data.sampling import SampleSettings, draw_examples
from genbounds.data.synthetic import Hyperspheres
from genbounds.store.examples import SampleFile
from genbounds.store.origin import Origin, versions


def test_a_large_sample_and_its_mirror_are_drawn_again_and_checked(tmp_path):
    study = tiny(data__dim=200, data__label_noise=0.1, sizes=[1000], analyses={"s_prime": {}})
    spheres = Hyperspheres(dim=200, radii=(1.0, 2.0), label_noise=0.1)
    sample = draw_examples(spheres, SampleSettings(1000, 0))
    jobs = {job.stage: job for job in plan_of(study).jobs.values()}
    for stage, examples in (("sample", sample), ("s_prime", spheres.mirror(sample))):
        job = jobs[stage]
        file = SampleFile(tmp_path / job.path)
        file.save(examples, Origin(settings=job.settings, inputs=job.inputs, versions=versions()))
        assert file.path.stat().st_size < examples.x.nbytes / 20
        assert all(map(np.array_equal, file.load(), examples))
    with h5py.File(file.path, "r+") as opened:
        opened["sketch"][7] += 0.01
    with pytest.raises(GenboundsError, match=f"Install numpy=={np.__version__}"):
        file.load()
