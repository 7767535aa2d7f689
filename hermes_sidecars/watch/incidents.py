"""From the checks that fail at each moment, to one alert for each incident and one for its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Alert:
    status: str
    """firing or resolved."""
    checks: dict[str, str]

    def text(self, site: str) -> str:
        if self.status == "resolved":
            return f"Hermes ({site}) has recovered: {', '.join(self.checks)}."
        lines = [f"{name} - {detail}" for name, detail in self.checks.items()]
        return "\n".join([f"Hermes ({site}) needs attention:", *lines, "To see more, run: hermesctl status"])


@dataclass
class Incidents:
    """A failure is told once it has lasted `patience`, with all else that is failing then, since one brings others.

    It is over after half as long without a relapse, so that a check that flaps is one incident too.
    """

    patience: float
    open: list[dict[str, bool]] = field(default_factory=list)
    """The checks of each incident, with whether they are still failing."""
    spells: dict[str, tuple[float, float]] = field(default_factory=dict)
    """When each check first failed, and last."""

    def observe(self, failing: Mapping[str, str], now: float) -> list[Alert]:
        told = {name for incident in self.open for name, going in incident.items() if going}
        for name in failing.keys() | (told - self.spells.keys()):
            self.spells[name] = self.spells.get(name, (now, now))[0], now
        self.spells = {name: spell for name, spell in self.spells.items() if now - spell[1] < self.patience / 2}
        marked = [{name: going and name in self.spells for name, going in each.items()} for each in self.open]
        alerts = [Alert("resolved", dict.fromkeys(each, "ok")) for each in marked if not any(each.values())]
        self.open = [each for each in marked if any(each.values())]
        untold = {name: detail for name, detail in sorted(failing.items()) if name not in told}
        if any(now - self.spells[name][0] >= self.patience for name in untold):
            self.open.append(dict.fromkeys(untold, True))
            alerts.append(Alert("firing", untold))
        return alerts
