"""Sets the attributes of frozen objects. In Python, that takes a tenth of the time of a small fit."""

from cpython.object cimport PyObject_GenericSetAttr


cdef class cached:
    """`functools.cached_property` without its lock. Two threads may both compute the value."""

    cdef object compute, name

    def __init__(self, compute):
        self.compute, self.name = compute, compute.__name__

    def __get__(self, instance, owner):
        if instance is None:
            return self
        value = self.compute(instance)
        PyObject_GenericSetAttr(instance, self.name, value)
        return value


def positional_init(general, tuple names, Py_ssize_t required, check):
    """Return a dataclass's `__init__` that is quick for positional arguments, and leaves other calls to `general`.

    Fields past the `required` ones have their defaults on the class. `check` is its `__post_init__`, or None.
    """

    def __init__(self, *values, **named):
        cdef Py_ssize_t i
        if named or not required <= len(values) <= len(names):
            return general(self, *values, **named)
        for i in range(len(values)):
            PyObject_GenericSetAttr(self, names[i], values[i])
        if check is not None:
            check(self)

    return __init__
