"""Where a catalogue comes from in this call: an archive, any TAP table, a file, or nowhere."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from vo_agn import config
from vo_agn.archives.catalogue import Archive, Catalogue
from vo_agn.exceptions import InputError
from vo_agn.sky.cone import Cone


@dataclass(frozen=True)
class Source:
    """A catalogue and the setting that says where it is. Off, it has no archive and no path."""

    catalogue: Catalogue
    setting: str
    archive: Archive | None = None
    path: Path | None = None

    @property
    def is_on(self) -> bool:
        """Whether the catalogue is asked at all."""
        return bool(self.archive or self.path)

    @property
    def is_skyserver(self) -> bool:
        """Whether the service takes SkyServer's SQL, and not TAP."""
        return self.archive is not None and not self.archive.table

    @property
    def host(self) -> str:
        """The service's host, which gets one request at a time; empty for a file."""
        return _host(self.archive.url) if self.archive else ""

    @property
    def footprint(self) -> Cone | str | None:
        """The coverage. A user's own table under a built-in name may cover anything."""
        catalogue = self.catalogue
        is_described = self.setting in catalogue.archives or self.setting == catalogue.source
        return catalogue.footprint if is_described else None

    @property
    def location(self) -> str:
        """The source as provenance: without a password, or the folders above a file."""
        if self.archive is None:
            return self.path.name if self.path else "off"
        url = without_secrets(self.archive.url)
        return f"{url}#{self.archive.table}" if self.archive.table else url


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def without_secrets(url: str) -> str:
    """Return an address without the password or the token that it may hold."""
    return f"{urlsplit(url).scheme}://{_host(url)}{urlsplit(url).path}"


def _service(catalogue: Catalogue, setting: str, name: str) -> Archive:
    url, _, table = setting.partition("#")
    try:
        is_web_address = urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname
    except ValueError:
        is_web_address = False
    if not is_web_address:
        raise InputError(f"{name} must be an http or https address, not {setting!r}.")
    if not table and not (catalogue.name == "sdss" and url.endswith("/SqlSearch")):
        raise InputError(f"{name} names no table: write it as {url}#TABLE.")
    return Archive(f"The service at {_host(url)}", url, table.strip())


def resolve_source(catalogue: Catalogue, setting: str | None = None) -> Source:
    """Return the source that `setting` names; by default the one in ``conf`` or the environment."""
    setting = str(setting or config.setting(catalogue.name, catalogue.source))
    name = f"The source of {catalogue.title} (VO_AGN_{catalogue.name.upper()})"
    if setting.lower() == "off":
        return Source(catalogue, "off")
    if setting.lower() in catalogue.archives:
        return Source(catalogue, setting.lower(), catalogue.archives[setting.lower()])
    if "://" in setting:
        return Source(catalogue, setting, _service(catalogue, setting, name))
    path = Path(setting).expanduser()
    if not path.exists():
        choices = ", ".join([*catalogue.archives, "URL#table", "off"])
        raise InputError(
            f"{name} is {setting!r}, which is no file or folder, nor one of {choices}."
        )
    return Source(catalogue, setting, path=path.resolve())
