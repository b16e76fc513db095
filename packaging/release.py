"""What goes into a package, and the platforms that have one."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Platform:
    # Rust's name, Python's platform.system(), and Node's process.platform and process.arch.
    target: str
    system: str
    npm_os: str
    npm_cpu: str
    wheel_tags: tuple[str, ...]

    @property
    def npm_name(self) -> str:
        return f"@mcp-caliper/{self.npm_os}-{self.npm_cpu}"

    @property
    def program(self) -> str:
        return "mcp-caliper.exe" if self.system == "Windows" else "mcp-caliper"


def linux(cpu: str, npm_cpu: str) -> Platform:
    """A static binary suits both C libraries."""
    tags = tuple(f"{policy}_{cpu}" for policy in ("manylinux2014", "manylinux_2_17", "musllinux_1_1"))
    return Platform(f"{cpu}-unknown-linux-musl", "Linux", "linux", npm_cpu, tags)


PLATFORMS = [
    linux("x86_64", "x64"),
    linux("aarch64", "arm64"),
    Platform("x86_64-apple-darwin", "Darwin", "darwin", "x64", ("macosx_10_12_x86_64",)),
    Platform("aarch64-apple-darwin", "Darwin", "darwin", "arm64", ("macosx_11_0_arm64",)),
    Platform("x86_64-pc-windows-msvc", "Windows", "win32", "x64", ("win_amd64",)),
]


@dataclass(frozen=True)
class Release:
    platform: Platform
    binary: bytes
    version: str
    description: str
    license: str
    readme: str
    # By file name.
    licenses: dict[str, str]
    schema: str

    @staticmethod
    def of_checkout(platform: Platform, binary: Path) -> "Release":
        manifest = tomllib.loads(text_of("Cargo.toml"))
        shared = manifest["workspace"]["package"]
        return Release(
            platform=platform,
            binary=binary.read_bytes(),
            version=shared["version"],
            description=manifest["package"]["description"],
            license=shared["license"],
            readme=text_of("README.md"),
            licenses={name: text_of(name) for name in ("LICENSE-APACHE", "LICENSE-MIT")},
            schema=text_of("harness/protocol/caliper.schema.json"),
        )

    @property
    def python_version(self) -> str:
        """Cargo's 1.0.0-rc.1 is Python's 1.0.0rc1."""
        short = {"alpha": "a", "beta": "b", "rc": "rc"}
        return re.sub(r"-(alpha|beta|rc)\.", lambda found: short[found[1]], self.version)


def text_of(name: str) -> str:
    """With LF, whatever the checkout has."""
    return (ROOT / name).read_text(encoding="utf-8")
