"""Read wheels from a package index. No message shows more of its URL than the host."""

import hashlib
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

import pypi_simple
import remotezip
import requests
import urllib3
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from pypi_simple import DistributionPackage
from tqdm import tqdm

from compatgen.errors import CompatgenError
from compatgen.toolkits.pip_settings import pip_setting

T = TypeVar("T")

SMALL_WHEEL = 16 << 20  # Below this, one download costs less than a range read for each member.
PAUSES = (0.2, 0.5, 1.5)
TIMEOUT = (10, 60)


class DamagedError(Exception):
    """A download that differs from what the index promised."""


_TRANSIENT = (
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    remotezip.RemoteZipError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    DamagedError,
)


class _HostAuth(requests.auth.HTTPBasicAuth):
    """Sends the index's credentials to the index alone, and not to hosts that it links to."""

    def __init__(self, url: str) -> None:
        super().__init__(*requests.utils.get_auth_from_url(url))
        self.origin = urlsplit(requests.utils.urldefragauth(url))[:2]

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        ours = urlsplit(request.url or "")[:2] == self.origin
        return super().__call__(request) if ours else request  # type: ignore[no-untyped-call]


class Index:
    """The index that the user named, else pip's, else the default of `pypi-simple`."""

    def __init__(self, url: str | None = None) -> None:
        url = url or pip_setting("index-url") or pypi_simple.PYPI_SIMPLE_ENDPOINT
        try:
            parts = urlsplit(url)
            self.host = f"{parts.hostname}:{parts.port}" if parts.port else parts.hostname
            usable = parts.scheme in ("http", "https") and self.host
        except ValueError:
            usable = False
        if not usable:
            raise CompatgenError("the index URL is not an http or https URL; give --index-url")
        self.session = requests.Session()
        self.session.verify = pip_setting("cert") or True
        if parts.username:
            self.session.auth = _HostAuth(url)
        self._client = pypi_simple.PyPISimple(requests.utils.urldefragauth(url), None, self.session)
        self._pages: dict[str, list[DistributionPackage]] = {}

    def wheels(self, project: str) -> list[DistributionPackage]:
        """A project's wheels that are not yanked; none if the index lacks the project."""
        if project not in self._pages:
            try:
                page = self._retry(project, lambda: self._client.get_project_page(project, TIMEOUT))
                listed = page.packages
            except pypi_simple.NoSuchProjectError:
                listed = []
            except (pypi_simple.UnsupportedContentTypeError, ValueError):
                raise CompatgenError(
                    f"{self.host} does not answer as a package index; check --index-url"
                ) from None
            self._pages[project] = [
                p for p in listed if p.package_type == "wheel" and not p.is_yanked
            ]
        return self._pages[project]

    def wheel(self, project: str, version: str, runnable: bool = False) -> DistributionPackage:
        """A version's wheel, or its newest post-release: for this machine, else x86-64 Linux."""
        same = [
            wheel
            for wheel in self.wheels(project)
            if version in (wheel.version, (wheel.version or "").partition(".post")[0])
        ]
        native = set(sys_tags()) if runnable else set()
        suitable = [
            wheel
            for wheel in same
            if (
                native & parse_wheel_filename(wheel.filename)[3]
                if runnable
                else is_reference(wheel)
            )
        ]
        if not suitable:
            platform = "this machine" if runnable else "x86-64 Linux"
            raise CompatgenError(
                f"{self.host} has no wheel of {project} {version} for {platform}; "
                "name an index that has NVIDIA's wheels with --index-url"
            )
        return max(suitable, key=lambda wheel: (Version(wheel.version or "0"), wheel.filename))

    def read(
        self, wheel: DistributionPackage, use: Callable[[zipfile.ZipFile], T], whole: bool = False
    ) -> T:
        """Call `use` on the open wheel, again after a broken transfer."""

        def attempt() -> T:
            if not whole and (wheel.size is None or wheel.size > SMALL_WHEEL):
                try:
                    with remotezip.RemoteZip(
                        wheel.url, session=self.session, timeout=TIMEOUT
                    ) as remote:
                        if remote.size() > SMALL_WHEEL:
                            return use(remote)
                except remotezip.RangeNotSupported:
                    pass
            return self._download(wheel, use)

        return self._retry(wheel.filename, attempt)

    def _download(self, wheel: DistributionPackage, use: Callable[[zipfile.ZipFile], T]) -> T:
        digests = {n: hashlib.new(n) for n in wheel.digests if n in hashlib.algorithms_guaranteed}
        with (
            tempfile.TemporaryFile() as file,
            self.session.get(wheel.url, stream=True, timeout=TIMEOUT) as response,
        ):
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0)) or None
            style = {"unit": "B", "unit_scale": True, "leave": False, "disable": None, "delay": 1}
            with tqdm(desc=wheel.project, total=size, **style) as bar:  # type: ignore[call-overload]
                for chunk in response.iter_content(1 << 20):
                    file.write(chunk)
                    bar.update(len(chunk))
                    for digest in digests.values():
                        digest.update(chunk)
            if any(digest.hexdigest() != wheel.digests[name] for name, digest in digests.items()):
                raise DamagedError
            with zipfile.ZipFile(file) as archive:
                return use(archive)

    def _retry(self, what: str, attempt: Callable[[], T]) -> T:
        pauses = list(PAUSES)
        while True:
            try:
                return attempt()
            except _TRANSIENT as error:
                cause, lasting = _explain(error)
                if lasting or not pauses:
                    # The libraries' own errors hold whole URLs, so they are left out of the chain.
                    raise CompatgenError(
                        f"cannot get {what} from {self.host}: {cause}; "
                        "check the connection, or name another index with --index-url"
                    ) from None
                time.sleep(pauses.pop(0))


def is_reference(wheel: DistributionPackage) -> bool:
    """Whether a wheel suits x86-64 Linux, the platform that the dataset describes."""
    platforms = [tag.platform for tag in parse_wheel_filename(wheel.filename)[3]]
    return any(p == "any" or ("linux" in p and p.endswith("x86_64")) for p in platforms)


def _explain(error: BaseException) -> tuple[str, bool]:
    """A failure in words, and whether trying again is pointless."""
    if isinstance(error, remotezip.RemoteIOError) and error.__context__:
        error = error.__context__
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return f"it answers HTTP {status}", status < 500 and status not in (408, 429)
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate is not trusted (pip's `cert` setting names another bundle)", True
    if isinstance(error, requests.Timeout):
        return "it does not answer in time", False
    if isinstance(error, requests.ConnectionError):
        return "it cannot be reached", False
    if isinstance(error, DamagedError):
        return "the file does not match its hash", False
    return "the file arrives short or damaged", False
