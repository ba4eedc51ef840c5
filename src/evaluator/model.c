/* ---- Models: a constant plus a weighted sum of forms, and what is known of each column. ---- */

#define HEADER_WORDS 3 /* the magic word, the version, and the checksum of all later words */

static const form_kind *const FORM_KINDS[] = {&SERIES, &RIDGE, &SMOOTHER, &MATERN};

typedef struct {
    const form_kind *kind;
    const void *form;
    double weight;
} weighted_form;

typedef struct {
    double constant;
    int64_t count;
    weighted_form *forms;
} form_sum;

typedef struct {
    const char *name;
    int64_t is_used, level_count;
    double low, high;
    const char **levels;
} column_info;

struct armfast_model {
    size_t column_count;
    column_info *columns;
    form_sum sum;
    allocation *allocations;
};

static void read_sum(reader *from, form_sum *out) {
    out->constant = read_real(from);
    out->count = read_count(from);
    out->forms = allocate(from, out->count, sizeof *out->forms);
    for (int64_t i = 0; !from->failed && i < out->count; i++) {
        out->forms[i].kind = FORM_KINDS[read_below(from, sizeof FORM_KINDS / sizeof *FORM_KINDS)];
        out->forms[i].weight = read_real(from);
        out->forms[i].form = out->forms[i].kind->read(from);
    }
}

static void sum_values(const form_sum *sum, const double *x, size_t stride, size_t rows, double *out) {
    const size_t run = 512; /* rows that stay in cache while every form visits them */
    for (size_t row = 0; row < rows; row++) out[row] = sum->constant;
    for (size_t row = 0; row < rows; row += run)
        for (const weighted_form *f = sum->forms; f < sum->forms + sum->count; f++)
            f->kind->add_values(f->form, f->weight, x + row * stride, stride, rows - row < run ? rows - row : run,
                                out + row);
}

static void sum_gradient(const form_sum *sum, const double *x, size_t columns, double *out) {
    for (size_t j = 0; j < columns; j++) out[j] = 0;
    for (const weighted_form *f = sum->forms; f < sum->forms + sum->count; f++)
        f->kind->add_gradient(f->form, f->weight, x, out);
}

static void read_column(reader *from, column_info *out) {
    out->name = read_text(from);
    out->is_used = read_below(from, 2);
    out->low = read_real(from);
    out->high = read_real(from);
    out->level_count = read_count(from);
    out->levels = allocate(from, out->level_count, sizeof *out->levels);
    for (int64_t code = 0; !from->failed && code < out->level_count; code++) out->levels[code] = read_text(from);
}

static inline uint64_t little_endian_word(const unsigned char *b) {
    return (uint64_t)b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 | (uint64_t)b[4] << 32 |
           (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 | (uint64_t)b[7] << 56;
}

/* Each step is one-to-one, so a change to any one word changes the result. */
static uint64_t checksum(const unsigned char *bytes, size_t words) {
    uint64_t state = words;
    for (size_t i = 0; i < words; i++) {
        state = (state ^ little_endian_word(bytes + 8 * i)) * UINT64_C(0x9E3779B97F4A7C15);
        state ^= state >> 32;
    }
    return state;
}

/* Returns a reader over a private copy of the words, aligned and in the machine's byte order. */
static reader copy_words(const unsigned char *bytes, size_t words) {
    reader from = {NULL, 0, 0, NULL, 0};
    unsigned char *copy = allocate(&from, (int64_t)words, 8);
    for (size_t i = 0; copy && i < words; i++) {
        uint64_t word = little_endian_word(bytes + 8 * i);
        memcpy(copy + 8 * i, &word, 8);
    }
    from.next = copy;
    from.words_left = words;
    return from;
}

armfast_model *armfast_open(const void *bytes, size_t size) {
    const unsigned char *header = bytes;
    armfast_model *model;
    size_t words;
    reader from;
    if (!bytes || size % 8 || size / 8 < HEADER_WORDS || memcmp(header, "ARMFAST", 8)) return NULL;
    words = size / 8 - HEADER_WORDS;
    if (little_endian_word(header + 8) != ARMFAST_FORMAT_VERSION) return NULL;
    if (little_endian_word(header + 16) != checksum(header + 8 * HEADER_WORDS, words)) return NULL;

    from = copy_words(header + 8 * HEADER_WORDS, words);
    from.columns = read_count(&from);
    model = allocate(&from, 1, sizeof *model);
    if (model) {
        model->column_count = (size_t)from.columns;
        model->columns = allocate(&from, from.columns, sizeof *model->columns);
        for (int64_t j = 0; !from.failed && j < from.columns; j++) read_column(&from, model->columns + j);
        read_sum(&from, &model->sum);
        model->allocations = from.allocations;
    }
    if (require(&from, from.words_left == 0)) return model;
    free_allocations(from.allocations);
    return NULL;
}

void armfast_close(armfast_model *model) {
    if (model) free_allocations(model->allocations);
}

static int has_nan(const armfast_model *model, const double *x) {
    for (size_t j = 0; j < model->column_count; j++)
        if (isnan(x[j]) && model->columns[j].is_used) return 1;
    return 0;
}

void armfast_eval_batch(const armfast_model *model, const double *x, size_t rows, double *out) {
    sum_values(&model->sum, x, model->column_count, rows, out);
    for (size_t row = 0; row < rows; row++)
        if (has_nan(model, x + row * model->column_count)) out[row] = NAN;
}

double armfast_eval(const armfast_model *model, const double *x) {
    double value;
    armfast_eval_batch(model, x, 1, &value);
    return value;
}

double armfast_callback(const double *x, void *model) { return armfast_eval(model, x); }

double armfast_integrand(int count, double *x, void *model) {
    return (size_t)count == armfast_column_count(model) ? armfast_eval(model, x) : NAN;
}

void armfast_gradient(const armfast_model *model, const double *x, double *out) {
    if (!has_nan(model, x)) sum_gradient(&model->sum, x, model->column_count, out);
    else for (size_t j = 0; j < model->column_count; j++) out[j] = NAN;
}

int armfast_in_range(const armfast_model *model, const double *x) {
    for (size_t j = 0; j < model->column_count; j++) {
        const column_info *c = model->columns + j;
        if (c->is_used && (!(x[j] >= c->low && x[j] <= c->high) || (c->level_count && x[j] != floor(x[j])))) return 0;
    }
    return 1;
}

size_t armfast_column_count(const armfast_model *model) { return model->column_count; }

const char *armfast_column_name(const armfast_model *model, size_t column) {
    return column < model->column_count ? model->columns[column].name : NULL;
}

size_t armfast_level_count(const armfast_model *model, size_t column) {
    return column < model->column_count ? (size_t)model->columns[column].level_count : 0;
}

const char *armfast_level_name(const armfast_model *model, size_t column, size_t code) {
    return code < armfast_level_count(model, column) ? model->columns[column].levels[code] : NULL;
}

int armfast_level_code(const armfast_model *model, size_t column, const char *level) {
    for (size_t code = 0; level && code < armfast_level_count(model, column); code++)
        if (!strcmp(model->columns[column].levels[code], level)) return (int)code;
    return -1;
}
