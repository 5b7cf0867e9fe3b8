"""`mm app`: start the app through Streamlit's command line, which reads the settings beside app.py."""

import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

import mmkit
from mmkit.errors import InputError


def _app_file() -> Path:
    package = Path(mmkit.__file__).parent
    installed = package / "webapp" / "app.py"
    return installed if installed.is_file() else package.parent / "app.py"


def _check_address(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(
            "shell.cannot_listen", host=host, port=port, cause=error.strerror or error
        ) from error


def command(
    host: Annotated[str | None, typer.Option(help="Any but a loopback address makes a shared room.")] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free from 8501.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
) -> None:
    """Open the app."""
    from streamlit.web import cli

    _check_address(host or "127.0.0.1", port or 0)
    options = {"server.address": host, "server.port": port, "server.headless": None if browser else "true"}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    sys.argv = ["streamlit", "run", str(_app_file()), *flags]
    try:
        cli.main(standalone_mode=False)
    except (KeyboardInterrupt, cli.click.Abort):  # Ctrl-C is the usual way to stop a server
        return
