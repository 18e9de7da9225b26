"""Where the author's tools put things."""

from collections.abc import Mapping
from pathlib import Path

from policysvc.model.errors import BadInput

DEFAULT_FOLDER = Path("policies")


def require_absent(folder: Path, advice: str) -> None:
    if folder.exists() or folder.is_symlink():
        raise BadInput(f"{folder} exists already, and nothing is overwritten. {advice}")


def write_files(files: Mapping[Path, str], *, overwrite: bool = False) -> None:
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w" if overwrite else "x", encoding="utf-8") as stream:
                stream.write(text)
        except OSError as error:
            raise BadInput(f"{path} cannot be written: {error.strerror}. Choose another place.") from None
