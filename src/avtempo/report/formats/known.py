"""Which formats have additions of their own."""

from avtempo.report.formats.avtrace import AVTraceFormat
from avtempo.report.formats.base import Format
from avtempo.report.formats.omni_duplexeval import OmniDuplexEvalFormat
from avtempo.report.formats.streamarena import StreamArenaFormat
from avtempo.report.results import Results

_FORMATS = {"avtrace": AVTraceFormat(), "streamarena": StreamArenaFormat(), "omni-duplexeval": OmniDuplexEvalFormat()}


def format_of(results: Results) -> Format:
    return _FORMATS.get(results.benchmark.format) or Format()
