"""Loading the policy: the file, each tenant's overrides, and the baseline. One tenant's fault harms no other."""

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json
from ruamel.yaml import Node

from schemas.base import Json
from schemas.policy import Policies, Policy
from schemas.policy.fields import Surroundings, merged
from schemas.policy.reviewers import Reviewer, Staff
from streams.errors import UserError
from streams.policies import baseline
from streams.policies.folder import PolicyFolder, Stamp, stamp_of
from streams.policies.model import TenantPolicy
from streams.policies.yaml_file import NOT_A_MAPPING, KeyPath, describe, fault
from streams.policies.yaml_file import read_yaml as read_yaml


@dataclass(frozen=True)
class Written:
    """A part of the policy as a file has it."""

    value: Any
    path: Path
    root: Node | None
    prefix: KeyPath = ()

    def error(self, problem: str, *keys: str | int) -> UserError:
        return UserError(fault(self.path, self.root, (*self.prefix, *keys), problem))


@dataclass(frozen=True)
class Loaded:
    """One tenant's policy, and what it was made from."""

    policy: Policy
    sections: str
    """Their digest."""
    files: dict[str, str]
    override: Any

    @property
    def revision(self) -> str:
        return _digest(self.sections, self.files)


def load(path: Path, environment: Mapping[str, str] | None = os.environ, strict: bool = False) -> Policies:
    """With no environment, the policy loads without its secrets, and is fit only for tests.

    A tenant's fault is printed, or with `strict` raised.
    """
    policies = Loader(path, environment).load()
    if strict and policies.faults:
        raise UserError("\n".join(policies.faults.values()))
    for tenant, problem in policies.faults.items():
        print(f"The tenant {tenant} is unavailable. {problem}", file=sys.stderr)
    return policies


def explained(error: Exception) -> str:
    """An unforeseen error's own text is left out, as it may quote a secret."""
    return str(error) if isinstance(error, UserError) else f"Loading it raised {type(error).__name__}."


def defaults() -> Policies:
    """For commands that call no model and were given no policy."""
    agent = {"base_url": "http://none.invalid", "model": "none"}
    return Policies(TenantPolicy.model_validate({"agent": agent}), {}, "")


class Loader:
    """Each `load` parses and validates only what has changed since the last."""

    def __init__(self, path: Path, environment: Mapping[str, str] | None = os.environ) -> None:
        self._path, self._environment = path, environment
        self._files = PolicyFolder(path.parent)
        self._parsed: dict[Path, tuple[Stamp, Written]] = {}
        self._good: dict[str, Loaded] = {}
        self.paths = {path}
        """Each file and folder that the last `load` looked for."""

    def load(self) -> Policies:
        """Raises UserError on a fault that is no single tenant's."""
        self._files.read.clear()
        self._files.wanted.clear()
        self.paths = set()
        try:
            return self._load(self._read(self._path))
        finally:
            self.paths |= self._files.wanted
            self._parsed = {path: each for path, each in self._parsed.items() if path in self.paths}

    def _load(self, file: Written) -> Policies:
        if not isinstance(file.value, dict):
            raise UserError(f"{file.path}:1: the policy {NOT_A_MAPPING}, with at least agent")
        data = dict(file.value)
        try:
            reviewers = Staff.model_validate({"reviewers": data.pop("reviewers", None)}).reviewers
        except ValidationError as error:
            raise UserError(describe(error, Staff, file.path, file.root)) from None
        shared = {key: value for key, value in data.items() if key not in ("tenants", "baseline")}
        floor = Written(data.get("baseline") or {}, file.path, file.root, ("baseline",))
        if floor.value:  # Each is checked alone first, so that a fault is reported where it was written.
            self._validated(shared, file)
            self._validated(merged(shared, baseline.for_tools_of(shared, _mapping(floor))), floor)

        good = {"": self._tenant("", shared, Written({}, file.path, file.root), floor.value)}
        faults, overrides = {}, self._overrides(file)
        for name, where in overrides.items():
            try:
                written = self._read_tenant(where) if isinstance(where, list) else where
                if (
                    isinstance(where, list)
                    and written.root is None
                    and name in self._good
                    and self._good[name].override
                ):
                    raise written.error("is empty, as if half written. Write {} to drop its overrides.")
                loaded = self._tenant(name, shared, written, floor.value) if written.value else good[""]
                for keys, problem in _owners_faults(loaded.policy, name, reviewers):
                    raise file.error(problem, *keys)
                good[name] = loaded
            except Exception as error:
                faults[name] = explained(error)
                if last := self._good.get(name):
                    good[name] = last
                    with suppress(Exception):  # A broken file must not keep a new baseline away.
                        good[name] = self._tenant(name, shared, Written(last.override, file.path, None), floor.value)
        warnings, has_folder = [], isinstance(data.get("tenants"), str)
        for keys, problem in _reviewers_faults(good[""].policy, list(overrides), reviewers):
            if not (has_folder and keys[0] == "reviewers"):  # One tenant's missing file must not stop the rest.
                raise file.error(problem, *keys)
            warnings.append(str(file.error(problem, *keys)))

        self._good = good
        tenants = {name: each.policy for name, each in good.items() if name}
        revisions = {name: each.revision for name, each in good.items()}
        digest = _digest(data, revisions if has_folder else self._files.read)
        warnings += [warning for name, each in good.items() for warning in baseline.lost(name, shared, each.override)]
        return Policies(good[""].policy, tenants, digest, reviewers, revisions, faults, has_folder, warnings)

    def _overrides(self, file: Written) -> Mapping[str, Written | list[Path]]:
        listed = file.value.get("tenants") or {}
        if isinstance(listed, dict):
            return {str(name): Written(each, file.path, file.root, ("tenants", name)) for name, each in listed.items()}
        if not isinstance(listed, str):
            raise file.error(f"{NOT_A_MAPPING}, or the name of a folder", "tenants")
        self.paths.add(folder := file.path.parent / listed)
        try:
            paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".yaml", ".yml"))
        except OSError as error:
            raise file.error(f"{folder}: {error.strerror}", "tenants") from None
        files: dict[str, list[Path]] = {}
        for path in (path for path in paths if not path.name.startswith(".")):
            files.setdefault(path.stem, []).append(path)
        return files

    def _read_tenant(self, paths: list[Path]) -> Written:
        if len(paths) > 1:
            raise UserError(f"{paths[0]}: {paths[1].name} is for the same tenant. Keep one of them.")
        return self._read(paths[0])

    def _read(self, path: Path) -> Written:
        self.paths.add(path)
        stamp = stamp_of(path)
        if path not in self._parsed or self._parsed[path][0] != stamp:
            value, root = read_yaml(path)
            self._parsed[path] = stamp, Written(value, path, root)
        return self._parsed[path][1]

    def _tenant(self, name: str, shared: Json, written: Written, floor: Json) -> Loaded:
        override, last = _mapping(written), self._good.get(name)
        digest = _digest(shared, override, floor)
        if last and last.sections == digest and self._files.still_has(last.files):
            return last
        policy = self._validated(baseline.applied(floor, shared, override), written)
        return Loaded(policy, digest, self._files.named, override)

    def _validated(self, sections: Json, written: Written) -> Policy:
        self._files.named = {}
        try:
            return TenantPolicy.model_validate(sections, context=Surroundings(self._files, self._environment))
        except ValidationError as error:
            raise UserError(describe(error, TenantPolicy, written.path, written.root, written.prefix)) from None


def _mapping(written: Written) -> Json:
    if not isinstance(written.value, dict):
        raise written.error(NOT_A_MAPPING)
    return written.value


def _digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:16]


def _reviewers_faults(
    base: Policy, tenants: list[str], reviewers: dict[str, Reviewer]
) -> Iterator[tuple[KeyPath, str]]:
    for name, reviewer in reviewers.items() if tenants else ():
        for tenant in (tenant for tenant in reviewer.tenants or () if tenant not in tenants):
            yield ("reviewers", name, "tenants"), f"there is no tenant {tenant}"
    yield from () if tenants else _owners_faults(base, "", reviewers)


def _owners_faults(policy: Policy, tenant: str, reviewers: dict[str, Reviewer]) -> Iterator[tuple[KeyPath, str]]:
    """A gate whose owner can't sign in would wait for ever."""
    able = [name for name, who in reviewers.items() if not tenant or tenant in (who.tenants or [tenant])]
    for name, workflow in policy.workflows.items():
        if reviewers and workflow.owner and workflow.owner not in able:
            yield ("workflows", name, "owner"), f"{workflow.owner} is not a reviewer{tenant and f' for {tenant}'}"
