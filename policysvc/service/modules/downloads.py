"""One check's downloads of modules: from allowed registries and git servers only, and within limits."""

import re
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TypeVar

from policysvc.model.limits import MIB
from policysvc.service.modules.cache import ModuleCache, Sighting
from policysvc.service.modules.git import Git
from policysvc.service.modules.registry import Registry
from policysvc.service.outbound import origin_of
from policysvc.service.retry import Deadline
from policysvc.service.settings import Settings
from policysvc.service.tfe.api import RateLimiter, TfeApi
from policysvc.service.tfe.client import TfeClient, TfeError, TfeRefused, TfeUnavailable
from policysvc.terraform.source.install import PINNED, UPLOADED
from policysvc.terraform.source.module_source import GitAddress, ModuleAddress
from policysvc.terraform.source.packages import DownloadFailed, NotFetched, Package
from policysvc.terraform.source.versions import VersionConstraint

T = TypeVar("T")

MAX_VERSIONS_OF_MODULE = 50
MAX_VERSIONS = 300
MAX_MIB = 128
CHECK_SECONDS = 30
SILENCE_SECONDS = 10
REST_SECONDS = 30
_THREADS = 4
_THIS_TFE = "localterraform.com"
_COMMIT, _SHORT_COMMIT = re.compile(r"[0-9a-fA-F]{40}"), re.compile(r"[0-9a-fA-F]{4,39}")


class ModuleDownloads:
    def __init__(
        self,
        settings: Settings,
        tfe_origin: str | None,
        cache: ModuleCache,
        resting: dict[str, float],
        limiter: RateLimiter | None = None,
    ) -> None:
        """`cache` and `resting` outlive the check. `resting` says until when a silent server is not called."""
        self._settings = settings
        self.tfe = settings.tfe_api(tfe_origin, limiter)
        self._git = Git(settings.git_config, settings.ca_bundle)
        self._cache = cache
        self._resting = resting
        self._deadline = Deadline(CHECK_SECONDS)
        self._registries: dict[str, Registry] = {}
        self._away: dict[str, str] = {}  # why, by origin
        self._answers: dict[tuple[ModuleAddress | GitAddress, VersionConstraint], list[Package] | NotFetched] = {}
        self._held: set[Package] = set()

    def answer(
        self, address: ModuleAddress | GitAddress, constraint: VersionConstraint, planned_at: float | None
    ) -> list[Package] | NotFetched:
        if (address, constraint) not in self._answers:
            try:
                self._answers[address, constraint] = (
                    self._from_git({address.ref: (address, "")}, planned_at)
                    if isinstance(address, GitAddress)
                    else self._from_registry(address, constraint, planned_at)
                )
            except NotFetched as failure:
                self._answers[address, constraint] = failure
        return self._answers[address, constraint]

    def restart_clock(self) -> None:
        self._deadline = Deadline(CHECK_SECONDS)

    def _from_registry(
        self, address: ModuleAddress, constraint: VersionConstraint, planned_at: float | None
    ) -> list[Package]:
        registry, module = self._registry(address.host), address.path
        # A range is always listed afresh, since the plan may have used a version that came out a moment ago.
        versions = constraint.matching(self._cache.versions(registry.origin, module)) if constraint.is_exact else []
        if not versions:
            (published,) = self._ask(registry.origin, [partial(registry.versions, module)])
            versions = constraint.matching(published)
        if len(versions) > MAX_VERSIONS_OF_MODULE:
            raise NotFetched(
                f"{len(versions):,} versions of {address} meet its constraint, and at most {MAX_VERSIONS_OF_MODULE} "
                "are compared with a plan; a narrower constraint would settle it"
            )
        found = {version: self._cache.get((registry.origin, module, version)) for version in versions}
        packages = [self._hold(package) for package in found.values() if package]
        missing, in_git = [version for version in versions if not found[version]], {}
        if missing:
            downloads = [partial(self._download, registry, module, version) for version in missing]
            with closing(self._ask(registry.origin, downloads)) as downloaded:
                for version, answer in zip(missing, downloaded, strict=True):
                    if isinstance(answer, Package):
                        packages.append(self._hold(answer))
                    else:
                        in_git[version] = answer
        for package in self._from_git(in_git, planned_at):
            packages.append(package)
            if _COMMIT.fullmatch(in_git[package.version][0].ref):  # a tag is looked up for every plan
                self._cache.put((registry.origin, module, package.version), package)
        return sorted(packages, key=lambda package: versions.index(package.version))

    def _download(self, registry: Registry, module: str, version: str) -> Package | tuple[GitAddress, str]:
        package = registry.package(module, version)
        if isinstance(package, Package):
            self._cache.put((registry.origin, module, version), package)
        return package

    def _from_git(self, versions: dict[str, tuple[GitAddress, str]], planned_at: float | None) -> list[Package]:
        """Download versions from git. `versions` gives the repository and the folder of each."""
        packages: list[Package] = []
        allowed = self._settings.git_origins
        for address, _ in versions.values():
            if not any(map(address.is_under, allowed)):
                lacking = address if any(each.startswith(f"{address.origin}/") for each in allowed) else address.origin
                reason = f"{lacking} is not in POLICYSVC_GIT_ORIGINS; adding it, or {UPLOADED}, would settle it"
                raise NotFetched(reason, is_expected=True)
        for origin in dict.fromkeys(address.origin for address, _ in versions.values()):
            calls = [
                partial(self._commits, version, address, subdir, planned_at)
                for version, (address, subdir) in versions.items()
                if address.origin == origin
            ]
            with closing(self._ask(origin, calls)) as answers:
                packages += (self._hold(package) for commits in answers for package in commits)
        return packages

    def _commits(self, version: str, address: GitAddress, subdir: str, planned_at: float | None) -> list[Package]:
        """Return each commit that the ref may have led to when the plan was made."""
        refs = {} if _COMMIT.fullmatch(address.ref) else self._git.resolve(address)
        if not (refs or _COMMIT.fullmatch(address.ref) or _SHORT_COMMIT.fullmatch(address.ref)):
            raise DownloadFailed(f"{address} has no tag or branch {address.ref}; a new plan would settle it")
        ids, now = [], time.time()
        for name, id in refs.items():
            sighting = Sighting(id, self._commit(address, id).dated or 0, now, now)
            ids += self._cache.ids_at((address.origin, address.path, name), sighting, planned_at)
        packages = (self._commit(address, id) for id in dict.fromkeys(ids or [address.ref.lower()]))
        return [replace(each.published_as(version, subdir), dated=each.dated if refs else None) for each in packages]

    def _commit(self, address: GitAddress, id: str) -> Package:
        key = (address.origin, address.path, id)
        if (package := self._cache.get(key)) is None:
            self._cache.put(key, package := self._git.package(address, id))
        return package

    def _hold(self, package: Package) -> Package:
        held = self._held | {package}
        if len(held) > MAX_VERSIONS or sum(each.files.bytes_held for each in held) > MAX_MIB * MIB:
            raise NotFetched(f"this plan's modules come to over {MAX_VERSIONS} versions or {MAX_MIB} MiB; {PINNED}")
        self._held = held
        return package

    def _ask(self, origin: str, calls: Sequence[Callable[[], T]]) -> Generator[T, None, None]:
        """Yield the results of calls to one server. They run in threads, so that no hang outlasts the limits."""
        silent = f"{origin} did not answer in {SILENCE_SECONDS} s; a new run would settle it once that server is back"
        if origin in self._away or self._resting.get(origin, 0) > time.monotonic():
            raise DownloadFailed(self._away.get(origin, silent))
        require_time(self._deadline)
        threads = ThreadPoolExecutor(_THREADS)
        try:
            for future in [threads.submit(call) for call in calls]:
                yield future.result(min(SILENCE_SECONDS, self._deadline.remaining))
        except TimeoutError:
            require_time(self._deadline)
            self._resting[origin] = time.monotonic() + REST_SECONDS
            raise DownloadFailed(silent) from None
        except TfeError as error:
            if isinstance(error, TfeUnavailable):
                self._away[origin] = self._reason(error, origin)
            raise DownloadFailed(self._reason(error, origin)) from None
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _reason(self, error: TfeError, origin: str) -> str:
        cause = f"policysvc c{str(error).removeprefix('C')}" if str(error).startswith("Could") else str(error)
        cause = cause.removesuffix(".")
        if isinstance(error, TfeUnavailable):
            return f"{cause}; a new run would settle it once that registry is back"
        if not isinstance(error, TfeRefused):
            return cause
        if self.tfe and origin == self.tfe.origin:
            return f"{cause}; check that it is published, and that POLICYSVC_TFE_TOKEN may read it"
        return f"{cause}; no token is sent to that registry, so {UPLOADED} would settle it"

    def _registry(self, host: str) -> Registry:
        if host not in self._registries:
            if self.tfe and host in (_THIS_TFE, _host_of(self.tfe.origin)):
                self._registries[host] = Registry(self.tfe, partial(self._api_for_archive, self.tfe))
            else:
                api = self._without_token(self._allowed_origin(host))
                self._registries[host] = Registry(api, lambda _: api)
        return self._registries[host]

    def _api_for_archive(self, tfe: TfeApi, url: str) -> TfeApi:
        origin = origin_of(url)
        is_elsewhere = origin in self._settings.registry_origins and origin not in self._settings.tfe_origins
        return self._without_token(str(origin)) if is_elsewhere else tfe

    def _without_token(self, origin: str) -> TfeApi:
        client = TfeClient(self._settings.registry_origins, self._settings.ca_bundle, "POLICYSVC_REGISTRY_ORIGINS")
        return TfeApi(client, origin, "")

    def _allowed_origin(self, host: str) -> str:
        if allowed := [origin for origin in self._settings.registry_origins if _host_of(origin) == host]:
            return max(allowed)  # https before http
        if host == _THIS_TFE or host in map(_host_of, self._settings.tfe_origins):
            reason = f"the service has no token for that TFE; POLICYSVC_TFE_URL and POLICYSVC_TFE_TOKEN, or {UPLOADED},"
        else:
            reason = f"https://{host} is not in POLICYSVC_REGISTRY_ORIGINS; adding it, or {UPLOADED},"
        raise NotFetched(f"{reason} would settle it", is_expected=True)


def require_time(deadline: Deadline) -> None:
    if deadline.remaining <= 0:
        raise DownloadFailed(
            f"this plan's modules took over {CHECK_SECONDS} s to fetch; a new run or exact versions would settle it"
        )


def _host_of(origin: str) -> str:
    return origin.partition("://")[2]
