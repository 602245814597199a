"""The proxy that the environment names.

aiohttp's `trust_env` would look it up on a thread for every request, and send `.netrc` logins too.
"""

from urllib.request import getproxies, proxy_bypass


def proxy_for(host: str | None, port: int | None, *kinds: str) -> str | None:
    """From the first of these variables that is set: `https` stands for `HTTPS_PROXY`."""
    proxy = next(filter(None, map(getproxies().get, kinds)), None)
    if not proxy or proxy_bypass(f"{host}:{port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
