"""A release as a wheel, as npm tarballs, and as an archive. The same input gives the same bytes."""

import base64
import gzip
import hashlib
import io
import json
import stat
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from release import PLATFORMS, Release, text_of

# The earliest time that a ZIP file can hold, 1980-01-01.
TIME = 315532800


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    mode: int = 0o644


def text(name: str, content: str) -> File:
    return File(name, content.encode())


def program(release: Release, folder: str = "") -> File:
    return File(folder + release.platform.program, release.binary, 0o755)


def licenses(release: Release, folder: str = "") -> list[File]:
    return [text(folder + name, content) for name, content in release.licenses.items()]


def write_wheel(release: Release, folder: Path) -> Path:
    """An installer puts the binary among the scripts, so no Python stands between it and its caller."""
    stem, tags = f"mcp_caliper-{release.python_version}", release.platform.wheel_tags
    metadata = [
        "Metadata-Version: 2.4",
        "Name: mcp-caliper",
        f"Version: {release.python_version}",
        f"Summary: {release.description}",
        f"License-Expression: {release.license}",
        *(f"License-File: {name}" for name in release.licenses),
        "Description-Content-Type: text/markdown",
        "",
        release.readme,
    ]
    wheel = ["Wheel-Version: 1.0", "Generator: mcp-caliper", "Root-Is-Purelib: false"]
    files = [
        program(release, f"{stem}.data/scripts/"),
        *licenses(release, f"{stem}.dist-info/licenses/"),
        text(f"{stem}.dist-info/METADATA", "\n".join(metadata)),
        text(f"{stem}.dist-info/WHEEL", "\n".join([*wheel, *(f"Tag: py3-none-{tag}" for tag in tags), ""])),
    ]
    record = f"{stem}.dist-info/RECORD"
    files.append(text(record, "".join(record_line(file) for file in files) + f"{record},,\n"))
    path = folder / f"{stem}-py3-none-{'.'.join(tags)}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(file.name)
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
    return path


def record_line(file: File) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(file.data).digest()).decode().rstrip("=")
    return f"{file.name},sha256={digest},{len(file.data)}\n"


def write_launcher(release: Release, folder: Path) -> Path:
    """npm installs the one optional dependency whose `os` and `cpu` fit."""
    fields: dict[str, object] = {
        "bin": {"mcp-caliper": "launcher.mjs"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {platform.npm_name: release.version for platform in PLATFORMS},
    }
    files = [
        File("launcher.mjs", text_of("packaging/launcher.mjs").encode(), 0o755),
        text("README.md", release.readme),
        text("caliper.schema.json", release.schema),
    ]
    return write_npm(release, folder, "mcp-caliper", fields, files)


def write_npm_binary(release: Release, folder: Path) -> Path:
    platform = release.platform
    # Yarn would otherwise leave it in a ZIP file, from which it cannot be started.
    fields: dict[str, object] = {"os": [platform.npm_os], "cpu": [platform.npm_cpu], "preferUnplugged": True}
    return write_npm(release, folder, platform.npm_name, fields, [program(release)])


def write_npm(release: Release, folder: Path, name: str, fields: dict[str, object], files: list[File]) -> Path:
    about = {"name": name, "version": release.version, "description": release.description, "license": release.license}
    manifest = text("package.json", json.dumps({**about, **fields}, indent=2) + "\n")
    path = folder / f"{name.lstrip('@').replace('/', '-')}-{release.version}.tgz"
    return write_tar(path, "package", [manifest, *files, *licenses(release)])


def write_archive(release: Release, folder: Path) -> Path:
    """The action and the binstall table of Cargo.toml know its name."""
    stem = f"mcp-caliper-v{release.version}-{release.platform.target}"
    files = [program(release), text("README.md", release.readme), *licenses(release)]
    return write_tar(folder / f"{stem}.tar.gz", stem, files)


def write_tar(path: Path, root: str, files: list[File]) -> Path:
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=TIME) as packed, tarfile.TarFile(None, "w", packed) as tar:
        for file in files:
            entry = tarfile.TarInfo(f"{root}/{file.name}")
            entry.size, entry.mode, entry.mtime = len(file.data), file.mode, TIME
            tar.addfile(entry, io.BytesIO(file.data))
    return path
