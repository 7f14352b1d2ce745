"""The `phonolid` command. Each subcommand imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import os
import signal
import sys
from typing import Any

import click

from phonolid.base.errors import PhonolidError
from phonolid.base.machine import ONE_THREAD, collect_garbage_seldom, ending_signals
from phonolid.cli import audit, data, diagnose, evaluate, identify, info, phones, run, train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PhonolidError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}. Mend that and run again.") from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(128 + signal.SIGINT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="phonolid")
def commands() -> None:
    """Spoken language identification from phone sequences."""


for _command in (
    *(identify.identify, phones.phones, diagnose.diagnose, audit.audit, evaluate.evaluate),
    *(train.train, train.enroll, info.info, run.run, data.data),
):
    commands.add_command(_command)


def main() -> None:
    os.environ.update(ONE_THREAD)
    collect_garbage_seldom()
    for ending in ending_signals():
        if signal.getsignal(ending) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(ending, signal.default_int_handler)
    atexit.register(gc.freeze)  # or leaving would take a tenth of a second, to collect every module
    commands(prog_name="phonolid")
