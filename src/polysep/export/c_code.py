"""The fixed parts of the C export. `@` stands for the prefix of every name."""

HEAD = """\
/* A polysep classifier: $summary. C99 or C++, with no heap and no state.
 *
 *     $signature;
 *
 *     int label = @predict($arguments);
 *     const char *name = label < 0 ? "out of range" : @classes[label];
 *
 * The label is -1 if a number is infinite, or past $largest times its column's scale.$curve_note
 * @scores also fills out[] with each class's score.$proba_note
 *
 * Columns, in training order. A missing value is $missing.
$columns
 *
 * Classes:
$classes
 */
$includes

#ifdef __cplusplus
extern "C" {
#endif
enum { @n_columns = $n_columns, @n_classes = $n_classes };
extern const char *const @classes[@n_classes];
$prototypes
#ifdef __cplusplus
}
#endif

typedef $real @real;
enum { @n_terms = $n_terms };
"""

NEEDS_DOUBLE = """\
#if DBL_MANT_DIG < 53
#error "This chip's double is too narrow to agree with the model: export it with --float32."
#endif
"""

ENCODE = """\
/* Raw cells to terms. Returns 0 if a number is out of range. */
static int @encode($parameters, @real *terms)
{
    size_t i;
    $unused
    for (i = 0; i < $n_places; i++)
        terms[i] = 0;
$steps    return 1;
}
"""

# Sums from tables are kept after the terms, in the same array, which then has `n_places`.
# The sorted tables in which a curve or a large category finds its cell, and their fields.
SEARCHED = {
    "segment": "double centre, scale, low, high;",
    "spelling": "const char *text; size_t level;",
}
# A column's run of such a table, where its points start, and the terms that it adds them to.
LOOKUP_FIELDS = "size_t column, first, count, points, term, n_sums;"

# Each step of the encoding is a loop over a table: the table's fields, and the loop's body.
STEPS = {
    "numbers": (
        "double centre, scale; $index column, term;",
        """\
        double value = (x[@numbers[i].column] - @numbers[i].centre) / @numbers[i].scale;
        if (value > $largest || value < -$largest)
            return 0;
        if (value == value)
            terms[@numbers[i].term] = (@real)value;
""",
    ),
    "number_missing": (
        "$index column, term;",
        """\
        double cell = x[@number_missing[i].column];
        terms[@number_missing[i].term] = cell != cell;
""",
    ),
    "levels": (
        "const char *text; $index column, term;",
        """\
        const char *cell = text[@levels[i].column];
        if (cell && strcmp(cell, @levels[i].text) == 0)
            terms[@levels[i].term] = 1;
""",
    ),
    "text_missing": (
        "$index column, term, if_empty;",
        """\
        const char *cell = text[@text_missing[i].column];
        terms[@text_missing[i].term] = !cell || (!*cell && @text_missing[i].if_empty);
""",
    ),
    "products": (
        "$index left, right, term;",
        """\
        terms[@products[i].term] = terms[@products[i].left] * terms[@products[i].right];
""",
    ),
    "curves": (
        LOOKUP_FIELDS,
        """\
        double cell = x[@curves[i].column], size = cell < 0 ? -cell : cell;
        if (size > $largest_cell || size > DBL_MAX) /* a chip's double may be 32 bits */
            return 0;
        if (cell == cell) {
            size_t at = 0, count = @curves[i].count, n_sums = @curves[i].n_sums, k;
            const struct @segment *segment = @segments + @curves[i].first;
            const @real *points;
            @real value, *sums = terms + @curves[i].term;
            for (; count > 1; count -= count / 2)
                at += segment[at + count / 2].low <= cell ? count / 2 : 0;
            segment += at;
            cell = cell < segment->low ? segment->low : cell;
            cell = cell > segment->high ? segment->high : cell;
            value = (@real)((cell - segment->centre) / segment->scale);
            points = @points + @curves[i].points + 2 * at * n_sums; /* and then the slopes */
            for (k = 0; k < n_sums; k++)
                sums[k] += points[k] + points[n_sums + k] * value;
        }
""",
    ),
    "categories": (
        LOOKUP_FIELDS,
        """\
        const char *cell = text[@categories[i].column];
        const struct @spelling *spelling = @spellings + @categories[i].first;
        size_t count = @categories[i].count, n_sums = @categories[i].n_sums, k;
        for (; cell && count > 1; count -= count / 2)
            spelling += strcmp(spelling[count / 2].text, cell) <= 0 ? count / 2 : 0;
        if (cell && strcmp(spelling->text, cell) == 0) {
            const @real *points = @points + @categories[i].points + spelling->level * n_sums;
            for (k = 0; k < n_sums; k++)
                terms[@categories[i].term + k] += points[k];
        }
""",
    ),
}

DENSE_SUM = """\
for (i = 0; i < @n_terms; i++)
        sum += @weights[face * @n_terms + i] * terms[i];"""

SPARSE_SUM = """\
for (i = @weight_starts[face]; i < @weight_starts[face + 1]; i++)
        sum += @weights[i] * terms[@weight_terms[i]];"""

SURFACE_SCORE = """\
static @real @face_value(const @real *terms, size_t face)
{
    @real sum = @offsets[face]$face_sums;
    size_t i;
    $sum
    return sum;
}

/* The highest of `best` and a surface's polyhedra, each of which is as high as its lowest face.
 * A polyhedron is given up at its first face that does not pass the best so far. */
static @real @surface_score(const @real *terms, size_t surface, @real best)
{
    size_t part, face;
    for (part = @polyhedron_starts[surface]; part < @polyhedron_starts[surface + 1]; part++) {
        @real lowest = $infinity;
        for (face = @face_starts[part]; face < @face_starts[part + 1] && lowest > best; face++) {
            @real value = @face_value(terms, face);
            lowest = value < lowest ? value : lowest;
        }
        best = lowest > best ? lowest : best;
    }
    return best;
}
"""

HIGHEST = """\
/* The first class with the highest score. Without `out`, a score that loses is left unfinished. */
static int @decide(const @real *terms, @real *out)
{
    @real best = -$infinity;
    int label, winner = 0;
    for (label = 0; label < @n_classes; label++) {
        @real bar = out ? -$infinity : best;
        @real score = $score;
        if (out)
            out[label] = score;
        if (score > best) {
            best = score;
            winner = label;
        }
    }
    return winner;
}
"""

VOTE = """\
/* A class scores its wins, plus its summed margins squeezed into (-1/3, 1/3) to break ties. */
static int @decide(const @real *terms, @real *out)
{
    @real scores[@n_classes] = {0}, totals[@n_classes] = {0};
    size_t pair = 0;
    int own, rival, winner = 0;
    for (own = 0; own < @n_classes; own++) {
        for (rival = own + 1; rival < @n_classes; rival++) {
            @real margin = @surface_score(terms, pair++, -$infinity);
            scores[margin > 0 ? rival : own] += 1;
            totals[own] -= margin;
            totals[rival] += margin;
        }
        scores[own] += totals[own] / (((totals[own] < 0 ? -totals[own] : totals[own]) + 1) * 3);
        if (out)
            out[own] = scores[own];
        if (scores[own] > scores[winner])
            winner = own;
    }
    return winner;
}
"""

ENTRIES = """\
int @scores($parameters, $real *out)
{
    @real terms[$n_places];
    return @encode($arguments, terms) ? @decide(terms, out) : -1;
}

int @predict($parameters)
{
    return @scores($arguments, NULL);
}
"""

PROBABILITIES = """\
int @probabilities($parameters, $real *out)
{
    int label, winner = @scores($arguments, out);
    @real best, total = 0;
    if (winner < 0)
        return winner;
    best = out[winner];
    for (label = 0; label < @n_classes; label++) {
        out[label] = $exp((out[label] - best) / (@real)$temperature);
        total += out[label];
    }
    for (label = 0; label < @n_classes; label++)
        out[label] /= total;
    return winner;
}
"""
