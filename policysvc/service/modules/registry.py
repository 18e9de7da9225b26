"""The module registry protocol, which TFE and other registries speak."""

import re
from collections.abc import Callable
from functools import cached_property
from urllib.parse import quote, urljoin

from policysvc.model.limits import MIB
from policysvc.service.outbound import origin_of
from policysvc.service.tfe.api import TfeApi
from policysvc.service.tfe.client import at_most
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.source.install import UPLOADED
from policysvc.terraform.source.module_source import GitAddress, git_source
from policysvc.terraform.source.packages import DownloadFailed, NotFetched, Package

MAX_DOWNLOAD_MIB = 16
_CALL_SECONDS = 3  # for retries
_DOWNLOAD_SECONDS = 8
# Terraform reads these itself, and a signed link would not be valid with them.
_OWN_PARAMETERS = ("archive=", "checksum=")
_LOCATION = re.compile(r"(?:https?::)?(?P<url>https?://[^/?]*[^?]*?)(?://(?P<subdir>[^?]*))?(?:\?(?P<query>.*))?")


class Registry:
    """A client for one module registry. It raises TfeError, or NotFetched for a reply that cannot be used."""

    def __init__(self, api: TfeApi, api_for_archive: Callable[[str], TfeApi]) -> None:
        self.origin = api.origin
        self._api = api
        self._api_for_archive = api_for_archive

    def versions(self, module: str) -> list[str]:
        reply = self._api.get(f"{self._base}{module}/versions", "its list of versions", timeout=_CALL_SECONDS)
        listed = follow(reply, ("modules", 0, "versions"))
        if not isinstance(listed, list):
            raise DownloadFailed(f"{self.origin} did not answer with a list of versions; check that registry")
        return [version for each in listed if isinstance(version := follow(each, ("version",)), str)]

    def package(self, module: str, version: str) -> Package | tuple[GitAddress, str]:
        """Download a version, or return its repository and folder if the registry keeps it in git."""
        link, what = f"{self._base}{module}/{quote(version, safe='+')}/download", f"version {version}"
        location = self._api.module_location(link, what, _CALL_SECONDS)
        if not location:
            raise DownloadFailed(f"{self.origin} did not say where {what} is; check that registry")
        if in_git := git_source(location):
            return in_git
        found = archive_location(location, link)
        if found is None:
            raise NotFetched(
                f"its registry keeps it in a store that is neither git nor plain HTTP; {UPLOADED} would settle it",
                is_expected=True,
            )
        url, subdir = found
        read = at_most(MAX_DOWNLOAD_MIB * MIB, what)
        return Package.unpack(version, self._api_for_archive(url).download(url, what, read, _DOWNLOAD_SECONDS), subdir)

    @cached_property
    def _base(self) -> str:
        discovery = f"{self.origin}/.well-known/terraform.json"
        base = self._api.get(discovery, "the registry's address", timeout=_CALL_SECONDS).get("modules.v1")
        if not isinstance(base, str) or not (url := _joined(discovery, base)):
            raise DownloadFailed(f"{self.origin} offers no module registry; check the host in its source")
        return url.rstrip("/") + "/"


def archive_location(location: str, asked_at: str) -> tuple[str, str] | None:
    """Return the URL and the folder that an X-Terraform-Get names. None unless it is a download over HTTP."""
    found = _LOCATION.fullmatch(location)
    if location.startswith(("/", "./", "../")):
        # The folder comes off first, since joining URLs drops the empty segment before it.
        path, _, query = location.partition("?")
        head, _, subdir = path[1:].partition("//")
        absolute = _joined(asked_at, path[0] + head)
        found = _LOCATION.fullmatch(f"{absolute}//{subdir}?{query}")
    if found is None or not origin_of(found["url"]) or found["url"].endswith(".git"):
        return None
    kept = [pair for pair in (found["query"] or "").split("&") if pair and not pair.startswith(_OWN_PARAMETERS)]
    return found["url"] + ("?" + "&".join(kept) if kept else ""), found["subdir"] or ""


def _joined(base: str, link: str) -> str | None:
    try:
        url = urljoin(base, link)
    except ValueError:
        return None
    return url if origin_of(url) else None
