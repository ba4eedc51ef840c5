# armfast.h for Cython. Put `armfast.get_include()` on the include paths of Cython and of the C compiler.
#
# `armfast_function` needs nothing else. To call the other functions, add armfast.c to the extension's sources.

# The type of `model.compiled().function`. Pass `model.compiled().data` as its second argument.
ctypedef double (*armfast_function)(const double* x, void* data) noexcept nogil

cdef extern from "armfast.h" nogil:
    enum: ARMFAST_FORMAT_VERSION

    ctypedef struct armfast_model

    armfast_model* armfast_open(const void* bytes, size_t size)
    void armfast_close(armfast_model* model)

    double armfast_eval(const armfast_model* model, const double* x)
    void armfast_eval_batch(const armfast_model* model, const double* x, size_t rows, double* out)
    double armfast_callback(const double* x, void* model)
    double armfast_integrand(int count, double* x, void* model)
    void armfast_gradient(const armfast_model* model, const double* x, double* out)
    int armfast_in_range(const armfast_model* model, const double* x)

    size_t armfast_column_count(const armfast_model* model)
    const char* armfast_column_name(const armfast_model* model, size_t column)
    size_t armfast_level_count(const armfast_model* model, size_t column)
    const char* armfast_level_name(const armfast_model* model, size_t column, size_t code)
    int armfast_level_code(const armfast_model* model, size_t column, const char* level)
