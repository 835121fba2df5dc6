"""Snakemake as `avtempo run` shows it: a line for each step, then the summary or what went wrong.

Its `--quiet` hides errors along with the rest, so its terminal handler is replaced. Its log file stays whole.
"""

import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

from avtempo.workflow import failed_jobs

WORTH_SAYING = (
    "Creating conda environment",
    "Trying to restart job",
    "has been submitted with SLURM",
    "Unlocked",
    "Waiting at most",
)
AFTER_A_FAILED_JOB = ("CalledProcessError", "Exiting because a job execution failed", "At least one job did not")
STOPPED = "Stopped. Every reply so far is kept: run the same command to go on."


class Terminal(logging.Handler):
    """Warnings and errors are shown unless they are known to repeat what a job says itself."""

    def __init__(self) -> None:
        super().__init__()
        self.nothing_to_do = False
        self.interrupted = False
        self._steps: dict[int, str] = {}
        self._finished = ""
        self._failed: set[int] = set()
        self._unexplained: dict[int, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if line := self._line(record):
            print(line, file=sys.stderr, flush=True)

    def _line(self, record: logging.LogRecord) -> str | None:
        fields, text = vars(record), str(record.msg or "")
        match getattr(fields.get("event"), "name", None):
            case "RUN_INFO" if "total" in fields.get("stats", {}):
                return f"{fields['stats']['total']} steps to run."
            case "JOB_INFO":
                logs = [str(log).removeprefix("logs/").removesuffix(".log") for log in fields["log"]]
                self._steps[fields["jobid"]] = logs[0] if logs else fields["rule_name"]
                self._failed.discard(fields["jobid"])
                self._unexplained.pop(fields["jobid"], None)
            case "JOB_FINISHED":
                self._finished = self._steps.get(fields["job_id"], "")
            case "PROGRESS":
                return f"[{fields['done']:>{len(str(fields['total']))}}/{fields['total']}] {self._finished}"
            case "JOB_ERROR":
                return self._job_failed(fields["jobid"], [Path(log) for log in fields["log"]], fields["rule_msg"])
            case _:
                return self._remark(record.levelno, text)
        return None

    def _job_failed(self, job: int, logs: list[Path], remark: str | None) -> str | None:
        if job in self._failed or self.interrupted:
            return None
        self._failed.add(job)
        step, where = self._steps.get(job, "A step"), ", ".join(str(log.absolute()) for log in logs)
        if not any(map(failed_jobs.has_message, logs)):
            self._unexplained[job] = (
                f"{step} ended without saying why. It may have been killed, as for lack of memory or time. "
                f"See {where}, or run again with --verbose.\n{remark or ''}"
            ).strip()
        return f"{step} did not finish: {where}"

    def _remark(self, level: int, text: str) -> str | None:
        if text.startswith("Nothing to be done"):
            self.nothing_to_do = True
            return "Nothing to be done."
        if text.startswith(("Terminating processes on user request", "Will exit after finishing")):
            if self.interrupted:
                return None
            self.interrupted = True
            return "Stopping, once the calls in flight have ended. Ctrl-C again gives them up."
        if level < logging.WARNING:
            return text if any(words in text for words in WORTH_SAYING) else None
        return None if self.interrupted or any(words in text for words in AFTER_A_FAILED_JOB) else text

    def last_words(self) -> list[str]:
        return [STOPPED] if self.interrupted else list(self._unexplained.values())


def _leave(*_: object) -> None:
    """A second KeyboardInterrupt would find Snakemake half closed, and end in a traceback."""
    os.write(2, f"\n{STOPPED}\n".encode())
    os._exit(130)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, _leave)
    raise KeyboardInterrupt


def main() -> None:
    from snakemake import cli
    from snakemake.logging import LoggerManager
    from snakemake.workflow import Workflow

    terminal, own_handler, execute = Terminal(), LoggerManager._default_streamhandler, Workflow.execute

    def handler(manager: Any) -> Any:
        asked = manager.settings
        is_own = asked.dryrun or asked.quiet or asked.verbose or asked.printshellcmds or asked.debug_dag
        return own_handler(manager) if is_own else terminal

    def execute_and_sum_up(workflow: Any, *arguments: Any, **options: Any) -> None:
        execute(workflow, *arguments, **options)
        if terminal.nothing_to_do:  # Snakemake calls no `onsuccess` then
            workflow.globals["plan"].hooks.succeeded()

    def print_all_but_profiles(*words: Any, **options: Any) -> None:
        if not (words and str(words[0]).endswith("for setting default command line arguments.")):
            print(*words, **options)

    LoggerManager._default_streamhandler, Workflow.execute = handler, execute_and_sum_up
    cli.print = print_all_but_profiles  # that one line does not go through its logger
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        cli.main()
    except KeyboardInterrupt:
        terminal.interrupted = True
        sys.exit(130)
    finally:
        for words in terminal.last_words():
            print(f"\n{words}", file=sys.stderr)


if __name__ == "__main__":
    main()
