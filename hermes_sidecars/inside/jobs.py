"""`hermes --jobs`: bring the site's jobs to what it declares."""

from cron import jobs

from hermes_sidecars.agent.jobs import DECLARED, differences
from hermes_sidecars.files import read_json


def main() -> None:
    for _, number, fields in differences(read_json(DECLARED), jobs.load_jobs()):
        if not fields:
            jobs.remove_job(number)
        elif number:
            jobs.update_job(number, fields | ({"skill": None} if "skills" in fields else {}))
        else:
            jobs.create_job(**fields)
