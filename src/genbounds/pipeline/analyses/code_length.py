"""Certificates by code length, in two cached stages: the search and the certificate."""

from genbounds.methods.code_length import method
from genbounds.pipeline.analyses.searched import Searched, on_one_core
from genbounds.pipeline.jobs import Job
from genbounds.pipeline.run import Run


class CodeLength(method.CodeLength, Searched):
    __doc__ = method.CodeLength.__doc__

    def search(self, run: Run) -> Job:
        self.require_of(run, run.facts, run.m)
        settings = self.fit_settings(run.seed)
        cost = on_one_core(run.training_cost(self.batch_size, self.epochs))
        inputs = {"initial": run.initial} | run.examples
        return run.add("code_length", settings, inputs, cost, [run.model, *run.risk_parts])
