from gateway.jobs.models import Job
from release.oversight.webhooks import actions, delivering
from tests.world import run_jobs


def allowed(world, partner, url):
    return world.approve(actions.register(actor=partner, partner=partner, url=url), world.security)


def deliver():
    """What ticks and a worker would do, until nothing is due."""
    while delivering.dispatch() or Job.objects.filter(state=Job.State.QUEUED).exists():
        run_jobs()
