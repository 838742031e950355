"""These functions colour text for a terminal. They import rich late, so that --help stays quick."""

from typing import TextIO


def shows_colour(stream: TextIO) -> bool:
    """Tell if the stream is a terminal with colours, and NO_COLOR does not forbid them."""
    from rich.console import Console

    console = Console(file=stream)
    return console.color_system is not None and not console.no_color


def painted(text: str, style: str) -> str:
    """Return the text in a style such as `bold red`."""
    from rich.style import Style

    return Style.parse(style).render(text)
