"""The schedule that is right for every stage: a thread for each point, with reductions as loops."""

from aotpack.ir import build
from aotpack.scheduling.grid import Job, locate, store


def schedule(job: Job) -> int:
    extents = job.extents(job.stage.axes)
    points = job.host.let("points", build.product(extents.values()))
    kernel = job.new_kernel()
    locate(kernel, job.own_item(kernel, points), job.stage.axes, extents)
    store(kernel, job.stage)
    job.launch(kernel, job.blocks_for(points), "plain", "One element per thread.")
    return 1
