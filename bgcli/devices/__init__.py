"""Launches kernels. The only part of bgcli that imports CuPy."""

from bgcli.devices.base import Device, DeviceArray, Scratch
from bgcli.devices.choice import card_count, get_device
from bgcli.devices.host import available_cores

__all__ = ["Device", "DeviceArray", "Scratch", "available_cores", "card_count", "get_device"]
