"""Tell the home channel when the brain can't be changed, and when it is well again: once each."""

from pathlib import Path

from hermes_sidecars.operations import helper, home

TOLD = Path("/var/lib/hermes-homelab/rotation-failed")


def watch() -> None:
    state = helper.router()
    if state["trouble"] and not state["postponed"] and not TOLD.exists():
        home.post(f"The brain is {state['model'] or 'down'}, and should be {state['wanted']}. {state['trouble']}")
        TOLD.touch()
    elif state["model"] and not state["trouble"] and not state["changing"] and TOLD.exists():
        home.post(f"The brain is well again, on {state['model']}.")
        TOLD.unlink()
