"""Snakemake finds a logger by its package's name. ``genbounds run`` selects this one."""

from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):  # type: ignore[misc]
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def emit(self, record: LogRecord) -> None:
        # Snakemake imports every plugin at each start, so this waits until it is chosen.
        from genbounds.pipeline.terminal import receive

        receive(record)
