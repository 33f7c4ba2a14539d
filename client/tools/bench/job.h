/* One kind of request in the load: an op, a graph or a model, with its inputs. */
#pragma once

#include "client/tools/common/operand.h"

enum { MOST_JOBS = 256 };

typedef struct {
    const char *op, *graph_path, *model; /* the last is a path or @NAME */
    size_t batch;
    double weight;
    input_format format;
    json_t *shapes, *words; /* lists of strings, as on the command line */
    json_t *config;

    /* Set by job_load. */
    json_t *graph;
    char *model_name; /* shared, so that all connections use one copy */
    bool owns_model;
    size_t input_count;
    operand *inputs;
    char **input_names; /* NULL for each input of an op */

    td_reply *first_reply; /* of a trial call; NULL if that was refused */
} job;

job job_new(input_format format);

/* Reads and generates the inputs. Returns the number of requests that it made to learn about the op or the
 * model. */
size_t job_load(job *self, td_client *client);
void job_free(job *self);

/* mix.c: the jobs of a file. Their strings lie in *document. */
size_t load_mix(const char *path, input_format format, job jobs[MOST_JOBS], json_t **document);
