"""Small folders of files, for the tests of what goes into an image."""

import subprocess
import tarfile

ELF = b"\x7fELF\x02\x01\x01" + bytes(57)
_GIT_SETTINGS = ("user.name=t", "user.email=t@example.com", "protocol.file.allow=always")


def write(folder, name, content="text"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def make(folder, *names):
    """Files that hold their own names."""
    for name in names:
        write(folder, name, name)


def git(folder, *arguments):
    settings = [word for setting in _GIT_SETTINGS for word in ("-c", setting)]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def packed(sources, names=None):
    """The entries of the archive, by their names below its prefix."""
    with sources.archive("x", names) as file, tarfile.open(fileobj=file) as archive:
        return {entry.name.removeprefix("x/"): entry for entry in archive if entry.name != "x"}


def packed_text(sources, name):
    with sources.archive("x") as file, tarfile.open(fileobj=file) as archive:
        return archive.extractfile(f"x/{name}").read().decode()
