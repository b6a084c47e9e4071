"""Linux network namespaces that stand for computers, and are joined only to each other."""

import secrets
import subprocess
from contextlib import ExitStack

# This block is reserved for documentation (RFC 5737), so it is nobody's real address.
BLOCK = "192.0.2"
COORDINATOR_ADDRESS = f"{BLOCK}.1"


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


class Network(ExitStack):
    """Each site has its own link, a veth pair, to the coordinator. Leaving removes them all."""

    def __init__(self, sites):
        super().__init__()
        self.sites, self.namespaces = sites, {}

    def build(self):
        for computer in (*self.sites, "coordinator"):
            self._add(computer)
        self._connect()

    def prefix(self, computer):
        """The words that make a command run on that computer."""
        return ("ip", "netns", "exec", self.namespaces[computer])

    def cut(self, site):
        ip(f"-n {self.namespaces['coordinator']} link set {site} down")

    def restore(self, site):
        ip(f"-n {self.namespaces['coordinator']} link set {site} up")

    def reboot_coordinator(self):
        """A new namespace knows none of the old connections, and the sites are not told."""
        for site in self.sites:
            ip(f"-n {self.namespaces[site]} link delete uplink")
        self._add("coordinator")
        self._connect()

    def _add(self, computer):
        name = self.namespaces[computer] = f"clinrisk-{computer}-{secrets.token_hex(4)}"
        ip(f"netns add {name}")
        self.callback(ip, f"netns delete {name}")

    def _connect(self):
        hub = self.namespaces["coordinator"]
        for number, site in enumerate(self.sites, start=2):
            spoke, address = self.namespaces[site], f"{BLOCK}.{number}"
            ip(f"-n {hub} link add {site} type veth peer name uplink netns {spoke}")
            ip(f"-n {hub} address add {COORDINATOR_ADDRESS} peer {address} dev {site}")
            ip(f"-n {spoke} address add {address} peer {COORDINATOR_ADDRESS} dev uplink")
            ip(f"-n {spoke} link set uplink up")
            self.restore(site)
