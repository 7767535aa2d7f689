"""The checks of every host, for Prometheus."""

from collections.abc import Iterator
from http.server import ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hermes_sidecars.backups.shelf import Shelf
from hermes_sidecars.guarded import Guarded
from hermes_sidecars.ops import METRICS_TOKEN
from hermes_sidecars.ops.board import Board
from hermes_sidecars.vault import delivered


class Site:
    def __init__(self, board: Board, shelf: Shelf) -> None:
        self._board, self._shelf = board, shelf

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("hermes_host_up", "1 while its watchdog reports.", labels=["host"])
        ok = GaugeMetricFamily("hermes_check_ok", "1 while the check passes.", labels=["host", "check"])
        cures = CounterMetricFamily("hermes_cures", "Attempts to cure it.", labels=["host", "check"])
        proved = GaugeMetricFamily("hermes_backup_timestamp_seconds", "Of the last proved backup.", labels=["part"])
        for host, checks in self._board.checks.items():
            up.add_metric([host], not (quiet := self._board.is_quiet(host)))
            for name, row in () if quiet else checks.items():
                ok.add_metric([host, name], row["ok"])
                cures.add_metric([host, name], row["cures"])
        for part in self._shelf.parts:
            proved.add_metric([part], self._shelf.entry(part).get("at", 0))
        yield from (up, ok, cures, proved)
        yield GaugeMetricFamily("hermes_alerts_owed", "Alerts not yet delivered.", len(self._board.alerts.owed))


def server(address: tuple[str, int], site: Site) -> ThreadingHTTPServer:
    class Handler(Guarded):
        def token(self) -> str:
            return delivered.value(METRICS_TOKEN)

        def answer(self) -> tuple[int, str, bytes]:
            return 200, CONTENT_TYPE_LATEST, generate_latest(site)

    return ThreadingHTTPServer(address, Handler)
