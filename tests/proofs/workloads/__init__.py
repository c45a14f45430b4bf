"""Small jobs that between them launch every kernel. See docs/kernels.md."""

WORKLOADS = {}


def proves(*kernel_modules):
    """Mark a function of a device that launches each kernel of these modules."""

    def register(workload):
        WORKLOADS[workload.__name__] = workload, kernel_modules
        return workload

    return register
