#include "search/model.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BY_RANK, BY_VALUE, BY_POWER, WAYS }; /* in which two values differ */
enum { LONGEST_TABLE = 64 };

enum { LEARNING_STEPS = 3 };

static const double USUAL_WEIGHTS[WAYS] = {0.5, 0.1, 0.1};
static const double WEIGHT_SPREAD = 1; /* of their logarithms */
static const double NOISE = 0.003;     /* as a share of the variance */
static const double BOLDNESS = 3;      /* deviations that a tuning's promise is above its mean */
static const double LEARNING_RATE = 0.3;

typedef struct {
    int count;
    double *ranks; /* from 0 to 1 */
    bool *is_power;
    double weights[WAYS];
    double logs[WAYS];    /* of the weights */
    double squares[WAYS]; /* of the gradients so far */
} Parameter;

struct Model {
    int width; /* parameters */
    Parameter *parameters;

    int count;
    int *tunings;
    double *targets;  /* the speeds, standardised */
    double *likeness; /* count by count */
    double *factor;   /* Cholesky's, of that with the noise */
    double *whitened; /* the targets, solved with that */
    double variance;
};

static void rank_values(const Values *values, Parameter *parameter) {
    for (int i = 0; i < values->count; i++) {
        double number = values->numbers[i];
        int below = 0, exponent;
        for (int other = 0; other < values->count; other++)
            below += values->numbers[other] < number;
        parameter->ranks[i] = (double)below / MAX(values->count - 1, 1);
        parameter->is_power[i] = number == 0 || frexp(number, &exponent) == 0.5;
    }
}

Model *model_new(const Values *parameters, int count) {
    Model *model = g_new(Model, 1);
    const size_t choices = (size_t)MOST_MODELLED * count;
    const size_t pairs = (size_t)MOST_MODELLED * MOST_MODELLED;
    *model = (Model){.width = count,
                     .parameters = g_new0(Parameter, count),
                     .tunings = g_new(int, choices),
                     .targets = g_new(double, MOST_MODELLED),
                     .likeness = g_new(double, pairs),
                     .factor = g_new(double, pairs),
                     .whitened = g_new(double, MOST_MODELLED)};
    for (int p = 0; p < count; p++) {
        Parameter *parameter = &model->parameters[p];
        *parameter = (Parameter){parameters[p].count, g_new(double, parameters[p].count),
                                 g_new(bool, parameters[p].count)};
        rank_values(&parameters[p], parameter);
        for (int way = 0; way < WAYS; way++) {
            parameter->weights[way] = USUAL_WEIGHTS[way];
            parameter->logs[way] = log(USUAL_WEIGHTS[way]);
        }
    }
    return model;
}

void model_free(Model *model) {
    for (int p = 0; p < model->width; p++) {
        g_free(model->parameters[p].ranks);
        g_free(model->parameters[p].is_power);
    }
    g_free(model->parameters);
    g_free(model->tunings);
    g_free(model->targets);
    g_free(model->likeness);
    g_free(model->factor);
    g_free(model->whitened);
    g_free(model);
}

static inline void differences(const Parameter *parameter, int a, int b, double *by_way) {
    const double apart = parameter->ranks[a] - parameter->ranks[b];
    by_way[BY_RANK] = apart * apart;
    by_way[BY_VALUE] = a != b;
    by_way[BY_POWER] = parameter->is_power[a] != parameter->is_power[b];
}

static inline double distance(const Parameter *parameter, int a, int b) {
    double by_way[WAYS], sum = 0;
    differences(parameter, a, b, by_way);
    for (int way = 0; way < WAYS; way++)
        sum += parameter->weights[way] * by_way[way];
    return sum;
}

/* Of one tuning with each of some others. */
static void compare(const Model *model, const int *one, const int *others, int count,
                    double *likeness) {
    for (int i = 0; i < count; i++)
        likeness[i] = 1;
    for (int p = 0; p < model->width; p++) {
        const Parameter *parameter = &model->parameters[p];
        const int *values = others + p;
        double table[LONGEST_TABLE];
        bool has_table = parameter->count <= LONGEST_TABLE;
        for (int value = 0; has_table && value < parameter->count; value++)
            table[value] = exp(-distance(parameter, one[p], value));
        for (int i = 0; i < count; i++, values += model->width)
            likeness[i] *= has_table ? table[*values] : exp(-distance(parameter, one[p], *values));
    }
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double *row_of(double *matrix, int row) {
    return matrix + (size_t)row * MOST_MODELLED;
}

static void factorise(Model *model) {
    for (int i = 0; i < model->count; i++) {
        double *likeness = row_of(model->likeness, i), *row = row_of(model->factor, i);
        compare(model, model->tunings + (size_t)i * model->width, model->tunings, i + 1, likeness);
        for (int j = 0; j < i; j++) {
            const double *above = row_of(model->factor, j);
            row[j] = (likeness[j] - dot(row, above, j)) / above[j];
        }
        row[i] = sqrt(fmax(1 + NOISE - dot(row, row, i), NOISE));
        model->whitened[i] = (model->targets[i] - dot(row, model->whitened, i)) / row[i];
    }
    model->variance =
        fmax(dot(model->whitened, model->whitened, model->count) / model->count, 1e-12);
}

/* Row j is column j of the factor's inverse, which starts at its element j. */
static double *invert_factor(const Model *model) {
    const size_t elements = (size_t)model->count * MOST_MODELLED;
    double *inverse = g_new0(double, elements);
    for (int j = 0; j < model->count; j++) {
        double *column = row_of(inverse, j);
        for (int i = j; i < model->count; i++) {
            const double *row = row_of(model->factor, i);
            column[i] = ((i == j) - dot(row + j, column + j, i - j)) / row[i];
        }
    }
    return inverse;
}

/* Of the likelihood's logarithm, by each weight. */
static void find_gradients(const Model *model, double (*gradients)[WAYS]) {
    const int count = model->count;
    g_autofree double *inverse = invert_factor(model);
    g_autofree double *solved = g_new(double, count);
    for (int i = 0; i < count; i++)
        solved[i] = dot(row_of(inverse, i), model->whitened, count);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++) {
            double precision = dot(row_of(inverse, i) + i, row_of(inverse, j) + i, count - i);
            double pull = (precision - solved[i] * solved[j] / model->variance) *
                          row_of(model->likeness, i)[j];
            const int *a = model->tunings + (size_t)i * model->width,
                      *b = model->tunings + (size_t)j * model->width;
            for (int p = 0; p < model->width; p++) {
                double by_way[WAYS];
                differences(&model->parameters[p], a[p], b[p], by_way);
                for (int way = 0; way < WAYS; way++)
                    gradients[p][way] += pull * by_way[way];
            }
        }
}

/* One step toward the likeliest weights, whose logarithms are taken to lie about the usual ones. */
static void learn(Model *model) {
    g_autofree double(*gradients)[WAYS] = g_malloc0_n(model->width, sizeof *gradients);
    find_gradients(model, gradients);
    for (int p = 0; p < model->width; p++)
        for (int way = 0; way < WAYS; way++) {
            Parameter *parameter = &model->parameters[p];
            double straying = parameter->logs[way] - log(USUAL_WEIGHTS[way]);
            double gradient = gradients[p][way] * parameter->weights[way] -
                              straying / (WEIGHT_SPREAD * WEIGHT_SPREAD);
            parameter->squares[way] = 0.8 * parameter->squares[way] + 0.2 * gradient * gradient;
            parameter->logs[way] += LEARNING_RATE * gradient / sqrt(parameter->squares[way] + 1);
            parameter->weights[way] = exp(parameter->logs[way]);
        }
}

/* Squaring spreads the fast tunings out, so that the model learns what tells those apart. */
static void standardise(Model *model, const double *speeds) {
    double fastest = DBL_MIN, sum = 0;
    for (int i = 0; i < model->count; i++)
        fastest = fmax(fastest, speeds[i]);
    for (int i = 0; i < model->count; i++) {
        const double share = speeds[i] / fastest;
        model->targets[i] = share * share;
        sum += model->targets[i];
    }
    for (int i = 0; i < model->count; i++)
        model->targets[i] -= sum / model->count;
}

void model_fit(Model *model, const int *tunings, const double *speeds, int count) {
    model->count = count;
    memcpy(model->tunings, tunings, sizeof(int) * count * model->width);
    standardise(model, speeds);
    factorise(model);
    for (int step = 0; step < LEARNING_STEPS; step++) {
        learn(model);
        factorise(model);
    }
}

struct Forecast {
    const Model *model;
    const int *tunings;
    int count, rows;
    /* A row for each measurement and assumption: the likenesses, through the factor. */
    float *solved;
    double *means, *variances;
};

/* `weights` has one for each earlier row. */
static const float *add_row(Forecast *forecast, const int *tuning, const double *weights,
                            double diagonal) {
    const size_t count = forecast->count;
    float *restrict row = forecast->solved + forecast->rows * count;
    g_autofree double *likeness = g_new(double, count);
    compare(forecast->model, tuning, forecast->tunings, forecast->count, likeness);
    for (size_t i = 0; i < count; i++)
        row[i] = (float)likeness[i];
    for (int earlier = 0; earlier < forecast->rows; earlier++) {
        const float weight = (float)weights[earlier];
        const float *restrict other = forecast->solved + earlier * count;
        for (size_t i = 0; i < count; i++)
            row[i] -= weight * other[i];
    }
    for (size_t i = 0; i < count; i++) {
        row[i] /= (float)diagonal;
        forecast->variances[i] -= (double)row[i] * row[i];
    }
    forecast->rows++;
    return row;
}

Forecast *forecast_new(const Model *model, const int *tunings, int count, int assumptions) {
    Forecast *forecast = g_new(Forecast, 1);
    const size_t most_rows = model->count + assumptions;
    const size_t elements = most_rows * count;
    *forecast = (Forecast){.model = model,
                           .tunings = tunings,
                           .count = count,
                           .solved = g_new(float, elements),
                           .means = g_new0(double, count),
                           .variances = g_new(double, count)};
    for (int i = 0; i < count; i++)
        forecast->variances[i] = 1;
    for (int measured = 0; measured < model->count; measured++) {
        const double *weights = row_of(model->factor, measured);
        const float *row = add_row(forecast, model->tunings + (size_t)measured * model->width,
                                   weights, weights[measured]);
        for (int i = 0; i < count; i++)
            forecast->means[i] += row[i] * model->whitened[measured];
    }
    return forecast;
}

void forecast_free(Forecast *forecast) {
    g_free(forecast->solved);
    g_free(forecast->means);
    g_free(forecast->variances);
    g_free(forecast);
}

double forecast_promise(const Forecast *forecast, int index) {
    double deviation = sqrt(fmax(forecast->variances[index], 0) * forecast->model->variance);
    return forecast->means[index] + BOLDNESS * deviation;
}

void forecast_assume(Forecast *forecast, int index) {
    g_autofree double *weights = g_new(double, forecast->rows);
    for (int row = 0; row < forecast->rows; row++)
        weights[row] = forecast->solved[(size_t)row * forecast->count + index];
    add_row(forecast, forecast->tunings + (size_t)index * forecast->model->width, weights,
            sqrt(fmax(forecast->variances[index], 0) + NOISE));
}
