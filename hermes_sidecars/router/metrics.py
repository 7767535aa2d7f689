from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("router_requests", "Requests to a model, by how they ended.", ["client", "model", "outcome"])
SECONDS = Histogram(
    "router_request_seconds", "From arrival to the last byte.", ["model"], buckets=[0.1, 1, 5, 15, 60, 300, 1800, 7200]
)
FLIPS = Counter("router_flips", "Attempts to give a model the alias.", ["model", "outcome"])
LIVE = Gauge("router_live_model", "1 for the model behind the alias.", ["model"])
RUNNING = Gauge("router_running_requests", "Requests at a backend now.")
HELD = Gauge("router_held_requests", "Requests waiting for a swap or a recovery to end.")
