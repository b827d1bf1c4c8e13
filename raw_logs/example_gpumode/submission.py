"""An example that was written for this project. It puts equal values in another order than the reference does."""


def custom_kernel(data):
    return data.argsort(descending=True, stable=True).flip(0)
