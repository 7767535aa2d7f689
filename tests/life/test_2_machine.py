"""What the provider changes on a machine, tried on a pretend one."""

import subprocess
import sys
import textwrap

from tests.sites import ROOT, SUDO

# Its firewall drops what it forwards, as Docker's and ufw's do.
# All of it runs in network and mount namespaces of its own, and ends with them.
MACHINE = textwrap.dedent("""
    set -e
    PATH=/usr/sbin:/usr/bin:/sbin:/bin
    mount -t tmpfs none /run
    ip link set lo up
    ip netns add world; ip netns add guest
    ip link add uplink type veth peer eth0 netns world
    ip address add 198.51.100.1/24 dev uplink; ip link set uplink up
    ip -n world address add 198.51.100.2/24 dev eth0; ip -n world link set eth0 up
    iptables -P FORWARD DROP; iptables -P INPUT DROP
    iptables -N DOCKER-USER; iptables -A FORWARD -j DOCKER-USER; iptables -A FORWARD -j DROP
    state() {
        iptables -S; nft list tables | grep -v ' ip filter' || true
        ip -br link | cut -d' ' -f1; cat /proc/sys/net/ipv4/ip_forward
    }
    echo 0 > /proc/sys/net/ipv4/ip_forward
    before=$(state)

    bridge() {
        "$PYTHON" -Bc "from hermesctl.local.network import *; Bridge('hermestest', IPv4Network('10.213.0.0/24')).$1"
    }
    bridge "up([('10.213.0.10', 7001)])"; bridge "up([('10.213.0.10', 7001)])"
    ip link add port type veth peer eth0 netns guest; ip link set port master hermestest up
    ip -n guest address add 10.213.0.10/24 dev eth0; ip -n guest link set eth0 up
    ip -n guest route add default via 10.213.0.1

    listen='import socket, sys, time; s=[socket.create_server((sys.argv[1], p)) for p in (7001, 7002)]; time.sleep(60)'
    ip netns exec world "$PYTHON" -c "$listen" "" & ip netns exec guest "$PYTHON" -c "$listen" "" &
    "$PYTHON" -c "$listen" 127.0.0.1 &
    trap 'kill $(jobs -p)' EXIT
    until [ "$( (ss -Htl; ss -N world -Htl; ss -N guest -Htl) | wc -l)" = 6 ]; do sleep .05; done
    reach() { ip netns exec $2 timeout 1 bash -c "</dev/tcp/$3" 2>/dev/null && echo "$1: yes" || echo "$1: no"; }

    reach out guest 198.51.100.2/7001
    reach "the granted port" guest 10.213.0.1/7001
    reach "another port" guest 10.213.0.1/7002
    ip -n world route add 10.213.0.0/24 via 198.51.100.1
    iptables -I FORWARD -i uplink -j ACCEPT; reach in world 10.213.0.10/7001; iptables -D FORWARD -i uplink -j ACCEPT
    iptables -D FORWARD -i hermestest -j ACCEPT; reach "out without our rule" guest 198.51.100.2/7001

    ip link delete port; bridge "down()"
    [ "$before" = "$(state)" ] && echo "as found: yes"
""")


def test_guests_get_out_past_a_dropping_firewall_and_nothing_gets_in():
    install = "from hermesctl.local.machine import install; install({'/usr/sbin/iptables': 'iptables'})"
    subprocess.run([*SUDO, sys.executable, "-Bc", install], check=True)
    command = [*SUDO, "unshare", "--net", "--mount", "env", f"PYTHON={sys.executable}", "bash", "-c", MACHINE]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert result.stdout.splitlines() == [
        "out: yes",
        "the granted port: yes",
        "another port: no",
        "in: no",
        "out without our rule: no",
        "as found: yes",
    ], result.stderr


def test_a_purge_takes_back_our_id_range_and_no_other():
    """On a copy of /etc, since other guests need the range."""
    script = """
        set -e
        PATH=/usr/sbin:/usr/bin:/sbin:/bin
        mount -t tmpfs none /run; cp -a /etc /run/etc; mount --bind /run/etc /etc
        printf 'root:100000:65536\\nsomeone:165536:65536\\n' | tee /etc/subuid > /etc/subgid
        for step in prepare return_id_range return_id_range; do
            "$PYTHON" -Bc "from hermesctl.local import machine; machine.$step()"
            echo $(cat /etc/subuid /etc/subgid)
        done
    """
    command = [*SUDO, "unshare", "--mount", "env", f"PYTHON={sys.executable}", "bash", "-c", script]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    theirs = ["root:100000:65536", "someone:165536:65536"]
    expected = [[*theirs, "root:1900000000:65536"] * 2, theirs * 2, theirs * 2]
    assert [line.split() for line in result.stdout.splitlines()] == expected, result.stderr
