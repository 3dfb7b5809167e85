"""The two ways to use a local cluster: watch it, or run some files through it."""

import sys
from typing import NoReturn

from pipeline.kafka.progress import wait_until_through
from pipeline.local.cluster import LocalCluster
from pipeline.local.filebeat import Labels
from pipeline.local.shipping import Shipment
from pipeline.local.watching import read_fleet, watch_fleet
from pipeline.records.names import Names
from pipeline.reports.fleet import Fleet
from pipeline.reports.fleet_screen import FleetScreen
from pipeline.sinks.selection import Selection

_BROKER = Labels(app="kafka", role="broker")
_EVERY_JVM = Selection(Names(), scope="jvm")


def watch(cluster: LocalCluster, shipment: Shipment, labels: Labels) -> NoReturn:
    cluster.follow(Shipment([cluster.broker.gc_log], follow=True), _BROKER)
    if shipment.logs:
        cluster.follow(shipment, labels)
    print(f"Kafka:   {cluster.broker.address}\nMetrics: {cluster.metrics_url}\n", file=sys.stderr)
    notes = ["Each row is its latest five windows. Ctrl-C stops everything."]
    watch_fleet(cluster.settings, _EVERY_JVM, FleetScreen("jvm", notes), cluster.require_alive)


def print_totals(cluster: LocalCluster, shipment: Shipment, labels: Labels) -> None:
    """Of the files, or if there are none, of the broker's own log so far."""
    if not shipment.logs:
        shipment, labels = Shipment([cluster.broker.gc_log], follow=False), _BROKER
    print("Shipping...", file=sys.stderr)
    cluster.ship(shipment, labels)
    wait_until_through(cluster.settings, cluster.require_alive)
    FleetScreen("jvm").print_totals(read_fleet(cluster.settings, _EVERY_JVM, Fleet(depth=None)))
