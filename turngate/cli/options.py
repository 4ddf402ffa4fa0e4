"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CONSOLE_PORT = 8700

PolicyPath = Annotated[Path, Option("--policy", help="The policy, a YAML file.")]
EventFile = Annotated[str, Argument(metavar="FILE", help="Events as JSON Lines, or - for standard input.")]
Port = Annotated[int, Option(min=0, max=65535, help="The console's port. 0 picks a free one.")]
