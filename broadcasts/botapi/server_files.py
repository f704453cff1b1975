"""Finds the files of a self-hosted Bot API server, which keeps them on its disk and serves none.

Each bot has a folder there, named after its token. With `--local` the server gives a file's whole
path, and otherwise the part inside that folder.
"""

from pathlib import Path, PurePosixPath


def inner_path(file_path: str, token: str) -> str:
    """The part inside the bot's folder, which is also how Telegram's own server names a file."""
    return _split(file_path, token)[1]


def on_disk(file_path: str, token: str, directory: Path | None) -> Path | None:
    """`directory` is the server's, as this machine sees it.

    Nothing outside the bot's folder is found, or the server could have any file shown to staff.
    """
    named, inner = _split(file_path, token)
    folders = [directory / name for name in _folder_names(token)] if directory else []
    for folder in map(Path.resolve, filter(None, [*folders, named])):
        if (path := (folder / inner).resolve()).is_relative_to(folder) and path.is_file():
            return path
    return None


def _split(file_path: str, token: str) -> tuple[Path | None, str]:
    path = PurePosixPath(file_path)
    for folder in path.parents:
        if path.is_absolute() and folder.name in _folder_names(token):
            return Path(folder), str(path.relative_to(folder))
    return None, file_path


def _folder_names(token: str) -> tuple[str, str]:
    """The second is for a file system that takes no colon."""
    return token, token.replace(":", "~")
