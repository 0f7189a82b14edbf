"""An Agent's requests and limits, laid over the chart's."""

import re

from agent_triggers.api.agent import Resources

_SCALES = {"m": 1e-3, "": 1, "k": 1e3} | {
    letter + suffix: base**power
    for power, letter in enumerate("KMGTPE", 1)
    for suffix, base in (("", 1000), ("i", 1024))
}


def _amount(quantity: str | int) -> float:
    number, unit = re.split(r"(?=[A-Za-z])|$", str(quantity), maxsplit=1)
    return float(number) * _SCALES[unit]


def merged_resources(defaults: Resources, own: Resources) -> Resources:
    """A default gives way where it would put a request above its limit."""
    requests, limits = defaults.requests | own.requests, defaults.limits | own.limits
    for name in requests.keys() & limits.keys() & (own.requests.keys() ^ own.limits.keys()):
        if _amount(requests[name]) > _amount(limits[name]):
            requests[name] = limits[name] = (own.requests | own.limits)[name]
    return Resources(requests=requests, limits=limits)
