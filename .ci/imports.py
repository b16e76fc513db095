#!/usr/bin/env python3
"""Finds circles among the Rust files: none may cross a folder, and only a few may stay inside one.

A file depends on the file that defines a name which it uses, by `use` or by a path. A `pub use` only passes a name on.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

MOST_CIRCLES = 2

NOT_CODE = re.compile(r"""//[^\n]*|b?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod tests(?:;| \{.*)", re.DOTALL | re.MULTILINE)
USE = re.compile(r"(pub(?:\([^)]*\))? )?\buse ([\w:{}*,\s]+);")
CHILD = re.compile(r"\bmod (\w+);")
ITEM = re.compile(r"^(?:pub\S* )?(?:async |const )?(?:struct|enum|trait|type|fn|const|static) (\w+)", re.MULTILINE)
NAME = re.compile(r"(?<![\w.:])(?:[A-Z]\w*|[a-z_]+(?=\())")
PATH = re.compile(r"(?<![\w:])[a-z_]\w*(?:::\w+)+")


@dataclass(eq=False)
class Module:
    file: Path
    parent: "Module | None"
    code: str
    items: set[str]
    children: dict[str, "Module"] = field(default_factory=dict)
    imports: list[tuple[str, list[str], bool]] = field(default_factory=list)  # name, path, is a `pub use`

    def root(self) -> "Module":
        return self.parent.root() if self.parent else self


def paths_in(tree: str, prefix: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Flattens the braces of a `use`."""
    depth, start = 0, 0
    for at, char in enumerate(tree + ","):
        depth += {"{": 1, "}": -1}.get(char, 0)
        if char != "," or depth:
            continue
        part, start = tree[start:at].strip(), at + 1
        head, brace, rest = part.partition("{")
        path, _, alias = head.partition(" as ")
        words = prefix + [word for word in path.split("::") if word]
        if brace:
            yield from paths_in(rest[:-1], words)
        elif part:
            words = words[:-1] if words[-1] == "self" else words
            yield alias or words[-1], words


def load(file: Path, parent: Module | None) -> Iterator[Module]:
    code = NOT_CODE.sub('""', TESTS.sub("", file.read_text()))
    module = Module(file, parent, USE.sub("", code), set(ITEM.findall(code)))
    for public, tree in USE.findall(code):
        module.imports += [(name, path, bool(public)) for name, path in paths_in(tree, [])]
    yield module
    for name in CHILD.findall(code):
        for child in filter(Path.exists, (file.parent / f"{name}.rs", file.parent / name / "mod.rs")):
            descendants = list(load(child, module))
            module.children[name] = descendants[0]
            yield from descendants


def look_up(module: Module, name: str, seen: frozenset[tuple[Module, str]]) -> tuple[Module, bool] | None:
    """The module that `name` is, or else the one that defines it."""
    if name in module.children:
        return module.children[name], True
    if name in module.items:
        return module, False
    if (module, name) in seen:
        return None
    for imported, path, _ in sorted(module.imports, key=lambda it: it[0] == "*"):
        if imported in (name, "*"):
            found = resolve(module, path if imported == name else [*path[:-1], name], seen | {(module, name)})
            if found:
                return found
    return None


def resolve(module: Module, path: list[str], seen: frozenset[tuple[Module, str]]) -> tuple[Module, bool] | None:
    for nth, word in enumerate(path):
        special = {"crate": module.root(), "super": module.parent, "self": module, "*": module}.get(word)
        found = (special, True) if special else look_up(module, word, seen)
        if found is None and nth > 0:
            # An item that a macro makes.
            return (module, False) if re.search(rf"^ +{word} =", module.code, re.MULTILINE) else None
        if found is None or not found[1]:
            return found
        module = found[0]
    return module, True


def dependencies(module: Module) -> dict[Module, set[str]]:
    paths = [path for name, path, is_public in module.imports if not is_public and name != "*"]
    paths += [path.split("::") for path in PATH.findall(module.code)]
    paths += [[name] for name in set(NAME.findall(module.code))]
    used: dict[Module, set[str]] = {}
    for path in paths:
        found = resolve(module, path, frozenset())
        if found and not found[1] and found[0] is not module:
            used.setdefault(found[0], set()).add(path[-1])
    return used


def circles(graph: dict[Module, dict[Module, set[str]]]) -> set[frozenset[Module]]:
    def reached_from(start: Module) -> set[Module]:
        reached, pending = set(), list(graph[start])
        while pending:
            if (module := pending.pop()) not in reached:
                reached.add(module)
                pending += graph[module]
        return reached

    reach = {module: reached_from(module) for module in graph}
    return {frozenset(other for other in reach[it] if it in reach[other]) for it in graph if it in reach[it]}


def main() -> int:
    listed = subprocess.run(["git", "ls-files", "*lib.rs", "*main.rs"], check=True, capture_output=True, text=True)
    modules = [module for root in listed.stdout.split() for module in load(Path(root), None)]
    graph = {module: dependencies(module) for module in modules}
    found = sorted((sorted(circle, key=lambda it: it.file) for circle in circles(graph)), key=lambda it: it[0].file)
    crossing = [circle for circle in found if len({module.file.parent for module in circle}) > 1]
    is_too_many = bool(crossing) or len(found) > MOST_CIRCLES
    for circle in found if is_too_many else []:
        print(f"a circle of {len(circle)} files:")
        for module in circle:
            uses = (f"{it.file.stem} ({', '.join(sorted(graph[module][it]))})" for it in circle if it in graph[module])
            print(f"  {module.file} uses {', '.join(uses)}")
    print(f"{len(found)} circles of imports (at most {MOST_CIRCLES}), of which {len(crossing)} cross a folder")
    return int(is_too_many)


if __name__ == "__main__":
    sys.exit(main())
