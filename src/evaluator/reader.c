/* armfast.c: evaluates exported armfast models. See armfast.h for the interface. */

#include "armfast.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reading: every size and index is checked here, once, so that evaluation can trust them. ---- */

#define MAX_COUNT INT32_MAX

/* Links the allocations of one model, so that they are freed together. */
typedef union allocation {
    union allocation *previous;
    double alignment;
} allocation;

/* A cursor over 8-byte words in the machine's byte order. After a failure, every read gives zero or NULL. */
typedef struct {
    const unsigned char *next;
    size_t words_left;
    int64_t columns;
    allocation *allocations;
    int failed;
} reader;

/* What the evaluator knows of one kind of form. Both `add` functions add `weight` times their result to `out`. */
typedef struct {
    const void *(*read)(reader *from);
    void (*add_values)(const void *form, double weight, const double *x, size_t stride, size_t rows, double *out);
    void (*add_gradient)(const void *form, double weight, const double *x, double *out);
} form_kind;

static int require(reader *from, int condition) {
    if (!condition) from->failed = 1;
    return !from->failed;
}

/* Returns zeroed memory that lives as long as the model. */
static void *allocate(reader *from, int64_t count, size_t size) {
    allocation *block;
    if (!require(from, count >= 0 && (uint64_t)count <= (SIZE_MAX - sizeof *block) / size)) return NULL;
    block = calloc(1, sizeof *block + (size_t)count * size);
    if (!require(from, block != NULL)) return NULL;
    block->previous = from->allocations;
    from->allocations = block;
    return block + 1;
}

static void free_allocations(allocation *last) {
    while (last) {
        allocation *previous = last->previous;
        free(last);
        last = previous;
    }
}

static const void *take_words(reader *from, int64_t count) {
    const void *words = from->next;
    if (!require(from, count >= 0 && (uint64_t)count <= from->words_left)) return NULL;
    from->next += 8 * (size_t)count;
    from->words_left -= (size_t)count;
    return words;
}

/* Reads an integer in [0, end). */
static int64_t read_below(reader *from, int64_t end) {
    const int64_t *word = take_words(from, 1);
    return word && require(from, *word >= 0 && *word < end) ? *word : 0;
}

/* Reads a number of items that each take a word or more, so that a damaged count cannot ask for much memory. */
static int64_t read_count(reader *from) {
    return read_below(from, from->words_left < MAX_COUNT ? (int64_t)from->words_left : MAX_COUNT);
}

static double read_real(reader *from) {
    const double *word = take_words(from, 1);
    return word && require(from, isfinite(*word)) ? *word : 0;
}

/* An array is its length, which must be `count`, and then its items. */
static const void *read_array(reader *from, int64_t count) {
    require(from, read_count(from) == count);
    return take_words(from, count);
}

static const double *read_reals(reader *from, int64_t count) {
    const double *values = read_array(from, count);
    int finite = 1;
    for (int64_t i = 0; values && i < count; i++) finite &= isfinite(values[i]) != 0;
    return require(from, finite) ? values : NULL;
}

/* Reads `count` integers in [0, end). */
static const int64_t *read_indices(reader *from, int64_t count, int64_t end) {
    const int64_t *values = read_array(from, count);
    for (int64_t i = 0; values && i < count; i++) require(from, values[i] >= 0 && values[i] < end);
    return from->failed ? NULL : values;
}

/* Text is its length in bytes, and then its bytes packed into little-endian words. */
static const char *read_text(reader *from) {
    int64_t length = read_below(from, MAX_COUNT);
    const uint64_t *words = take_words(from, (length + 7) / 8);
    unsigned char *text = allocate(from, length + 1, 1);
    for (int64_t i = 0; text && i < length; i++) text[i] = (unsigned char)(words[i / 8] >> 8 * (i % 8));
    return (const char *)text;
}
