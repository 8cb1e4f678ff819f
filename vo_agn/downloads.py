"""Files that other people published, fetched once and checked against a known hash."""

from pathlib import Path

from vo_agn import config
from vo_agn.exceptions import ServiceError


def fetch_pinned(url: str, sha256: str) -> Path:
    """Return a local copy of `url`, downloading it on first use."""
    import pooch

    folder = config.cache_folder() / "downloads"
    name = f"{sha256[:12]}-{url.rsplit('/', 1)[-1]}"
    if config.is_offline() and not (folder / name).exists():
        raise ServiceError(f"{url} has not been downloaded, and offline mode is on.")
    downloader = pooch.HTTPDownloader(timeout=config.timeout_s())
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, folder, downloader=downloader))
    except ValueError as error:
        raise ServiceError(f"{url} does not have the expected SHA-256 {sha256}.") from error
    except OSError as error:
        raise ServiceError(f"Could not download {url}: {error}") from error
