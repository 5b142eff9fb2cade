"""Keeps webhooks away from private addresses, unless MEMSHELF_WEBHOOK_NETWORKS allows them."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from app.providers.protocols import ProviderError

_RESOLVE_SECONDS = 5
_NAT64 = ip_network("64:ff9b::/96")


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_allowed(text: str, networks: str) -> bool:
    address = _unwrapped(ip_address(text))
    if any(address in ip_network(network) for network in networks.split(",") if network):
        return True
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


async def checked_addresses(url: httpx2.URL, networks: str) -> list[str]:
    """Callers connect to these and not to the name, which could resolve elsewhere next time."""
    try:
        async with asyncio.timeout(_RESOLVE_SECONDS):
            found = await asyncio.to_thread(
                socket.getaddrinfo, url.raw_host, None, type=socket.SOCK_STREAM
            )
    except (OSError, ValueError):
        raise ProviderError("unknown_host", "its host name could not be resolved") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(is_allowed(address, networks) for address in addresses):
        raise ProviderError(
            "private_address", "its host is not public, nor in MEMSHELF_WEBHOOK_NETWORKS"
        )
    return addresses
