"""What the processor can run. Built for the baseline only, as it is imported first."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define CPU_HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define CPU_HAS(feature) 0
    #endif
    #define HAS_AVX2 (CPU_HAS("avx2") && CPU_HAS("fma"))
    #define HAS_AVX512 (HAS_AVX2 && CPU_HAS("avx512f") && CPU_HAS("avx512bw") && CPU_HAS("avx512cd") \\
                        && CPU_HAS("avx512dq") && CPU_HAS("avx512vl"))
    """
    const bint HAS_AVX2
    const bint HAS_AVX512


def instruction_sets():
    """Return the instruction sets that this processor has, narrowest first."""
    return ["baseline"] + ["avx2"] * bool(HAS_AVX2) + ["avx512"] * bool(HAS_AVX512)
