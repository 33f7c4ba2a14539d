/* libtensord: the C client of the tensord daemon.
 *
 *     td_client *client = td_client_new();
 *     td_client_connect(client, "unix:/run/tensord/tensord.sock");
 *     td_tensor *x = td_tensor_dense(TD_FLOAT32, 2, shape, data);
 *     td_reply *reply = td_client_call(client, td_op_matmul(x, x));
 *     if (td_reply_status(reply) == TD_OK) use(td_tensor_data(td_reply_output(reply, 0)));
 *     else complain(td_reply_message(reply));
 *     td_reply_free(reply), td_tensor_free(x), td_client_free(client);
 *
 * Failures are sticky. A function that makes a client, a tensor, a request or a graph never returns NULL: an
 * object that could not be made carries its failure into whatever uses it, and at last into the reply. So one
 * check, of the reply, covers every step before it.
 *
 * The caller frees each pointer that is not const, with the _free function of its type (NULL is allowed). A
 * const pointer lives as long as the object that it came from. The exception: passing a request to
 * td_client_call, td_client_send or a td_graph_ function hands it over.
 *
 * Strings and shapes are copied. Tensor data is not: it must stay valid until the request's reply has been
 * returned, or the client freed.
 *
 * An object belongs to one thread at a time, but threads may share a tensor or a reply, which never change.
 * In a forked child, a client has lost its connection, and may be freed or connected again; the parent's goes
 * on. The library starts no thread, handles and raises no signal, prints nothing and never exits. */
#ifndef TENSORD_H
#define TENSORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensord/dtype.h"
#include "tensord/status.h"

#define TD_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct td_client td_client;
typedef struct td_tensor td_tensor;
typedef struct td_request td_request;
typedef struct td_graph td_graph;
typedef struct td_reply td_reply;
typedef struct td_value td_value;
typedef struct td_shm td_shm;

/* ---- Names ---- */

TD_API const char *td_version(void);
TD_API const char *td_status_name(td_status status); /* "shape_mismatch" */
TD_API const char *td_dtype_name(td_dtype dtype);    /* "float32"; NULL if it is no dtype */
TD_API size_t td_dtype_size(td_dtype dtype);         /* of one element; 0 if it is no dtype */
TD_API bool td_dtype_parse(const char *name, td_dtype *dtype);

/* ---- Connecting ---- */

TD_API td_client *td_client_new(void);

/* Closes the connection, which cancels the unanswered requests, and drops the replies that were not
 * collected. */
TD_API void td_client_free(td_client *client);

/* The longest that one blocking function may take; 0, the default, is no limit. When it passes, the
 * connection ends with TD_TIMED_OUT. To give up on one request and keep the connection, use
 * td_request_deadline. */
TD_API void td_client_set_timeout(td_client *client, uint32_t milliseconds);

/* The most memory that one reply may take, 16 GiB by default. A larger one ends the connection. */
TD_API void td_client_set_reply_limit(td_client *client, size_t bytes);

/* The token that td_client_connect presents. NULL, the default, is $TENSORD_TOKEN, and "" is none. */
TD_API td_status td_client_set_token(td_client *client, const char *token);

/* `address` is unix:PATH, HOST:PORT or [IPV6]:PORT; NULL is $TENSORD_ADDRESS, else 127.0.0.1:7654. Call it
 * again to reconnect: requests that were in flight then end with TD_CONNECTION_LOST. */
TD_API td_status td_client_connect(td_client *client, const char *address);

/* In place of td_client_connect: takes over a connected stream socket, even on failure. It never blocks, so
 * if the daemon wants a token, send td_request_hello first. */
TD_API td_status td_client_adopt(td_client *client, int socket);

/* TD_OK while the connection is usable; otherwise why it is not. A refused request does not change it. */
TD_API td_status td_client_status(const td_client *client);
TD_API const char *td_client_message(const td_client *client);

/* ---- Calling ---- */

/* Sends a request and waits for its reply. Never NULL. */
TD_API td_reply *td_client_call(td_client *client, td_request *request);

/* Queues a request without any I/O and returns its id. Exactly one reply follows, carrying `context`, also if
 * the request is faulty or the connection breaks. Only a client out of memory returns 0, and then none
 * follows. */
TD_API uint32_t td_client_send(td_client *client, td_request *request, void *context);

/* Sends what is queued, and waits for the reply to one request. Never NULL. */
TD_API td_reply *td_client_wait(td_client *client, uint32_t id);

/* The same for whichever reply comes first. NULL when none is outstanding. */
TD_API td_reply *td_client_next(td_client *client);

/* The number of requests whose replies have not been collected. */
TD_API size_t td_client_outstanding(const td_client *client);

/* ---- Inside your own event loop: none of these blocks ----
 *
 * Watch the socket (level-triggered) for reading, and for writing while td_client_unsent is not 0. Once read
 * or write returns a failure, stop watching: every outstanding request then has its reply. */

TD_API int td_client_socket(const td_client *client);    /* open until the client is freed or reconnects */
TD_API size_t td_client_unsent(const td_client *client); /* bytes */
TD_API td_status td_client_write(td_client *client);
TD_API td_status td_client_read(td_client *client);
TD_API td_reply *td_client_take(td_client *client); /* a finished reply, or NULL; try after a write too */

/* Totals of this connection. */
TD_API uint64_t td_client_bytes_sent(const td_client *client);
TD_API uint64_t td_client_bytes_received(const td_client *client);

/* ---- Tensors ----
 *
 * A tensor says where an operand is. A request copies that, so the tensor itself may be freed at once. */

TD_API td_tensor *td_tensor_dense(td_dtype dtype, int rank, const int64_t *shape, const void *data);
TD_API td_tensor *td_tensor_resident(const char *name);
TD_API td_tensor *td_tensor_shared(td_dtype dtype, int rank, const int64_t *shape, const char *shm,
                                   uint64_t offset);

/* Marks the data of a dense or shared tensor as column-major. Returns its argument. */
TD_API td_tensor *td_tensor_column_major(td_tensor *tensor);

/* Literals, which take the dtype of the op's other inputs. The last is any tensor form, in MessagePack. */
TD_API td_tensor *td_tensor_float(double value);
TD_API td_tensor *td_tensor_int(int64_t value);
TD_API td_tensor *td_tensor_packed(const void *bytes, size_t size);

TD_API void td_tensor_free(td_tensor *tensor);

/* For dense and shared tensors and for a reply's outputs. Any other, and NULL, has rank -1 and no elements.
 */
TD_API td_dtype td_tensor_dtype(const td_tensor *tensor);
TD_API int td_tensor_rank(const td_tensor *tensor);
TD_API const int64_t *td_tensor_shape(const td_tensor *tensor);
TD_API size_t td_tensor_count(const td_tensor *tensor); /* elements */
TD_API size_t td_tensor_size(const td_tensor *tensor);  /* bytes */
TD_API bool td_tensor_is_column_major(const td_tensor *tensor);

/* NULL unless the tensor is dense. A reply's data is aligned to 16 bytes. */
TD_API const void *td_tensor_data(const td_tensor *tensor);

/* Of a resident tensor, or of a shared tensor's memory; otherwise NULL. */
TD_API const char *td_tensor_name(const td_tensor *tensor);

/* ---- Requests ----
 *
 * tensord/ops.h has a typed function for each op. Functions that change a request return it, so calls nest.
 */

/* The generic form, for any op or method. */
TD_API td_request *td_request_new(const char *method);

/* Lets a request be handed over once more: to retry it, or to send it often. */
TD_API td_request *td_request_retain(td_request *request);
TD_API void td_request_free(td_request *request);

TD_API td_request *td_request_input(td_request *request, const td_tensor *tensor);

/* The same for an input that the op can do without: NULL leaves it out, and keeps its place. */
TD_API td_request *td_request_optional_input(td_request *request, const td_tensor *tensor);

/* An op's config. Setting a key again replaces its value. */
#define TD_OPEN INT64_MIN /* in td_config_bounds: no bound on this side */
TD_API td_request *td_config_bool(td_request *request, const char *key, bool value);
TD_API td_request *td_config_int(td_request *request, const char *key, int64_t value);
TD_API td_request *td_config_float(td_request *request, const char *key, double value);
TD_API td_request *td_config_text(td_request *request, const char *key, const char *value);
TD_API td_request *td_config_dtype(td_request *request, const char *key, td_dtype value);
TD_API td_request *td_config_ints(td_request *request, const char *key, size_t count, const int64_t *values);
TD_API td_request *td_config_bounds(td_request *request, const char *key, size_t count,
                                    const int64_t *values);
TD_API td_request *td_config_pairs(td_request *request, const char *key, size_t count,
                                   const int64_t *values); /* 2 * count values */
TD_API td_request *td_config_scalar(td_request *request, const char *key, td_dtype dtype,
                                    const void *element);

/* In a graph's node: the extent of `of` along `axis`, as it turns out in each run. In a list, item i is
 * values[i] where of[i] is NULL, and otherwise the extent of of[i] along axis values[i]. */
TD_API td_request *td_config_extent(td_request *request, const char *key, const td_tensor *of, int64_t axis);
TD_API td_request *td_config_extents(td_request *request, const char *key, size_t count,
                                     const td_tensor *const *of, const int64_t *values);

/* In a graph's node: the contents of an integer value, for one integer or for a whole list. In a list, item i
 * is the one integer that of[i] holds, or where that is NULL values[i], which may be TD_OPEN. */
TD_API td_request *td_config_value(td_request *request, const char *key, const td_tensor *of);
TD_API td_request *td_config_values(td_request *request, const char *key, size_t count,
                                    const td_tensor *const *of, const int64_t *values);

/* One MessagePack value, as a config key or as a key of the request's body. */
TD_API td_request *td_config_packed(td_request *request, const char *key, const void *bytes, size_t size);
TD_API td_request *td_request_packed(td_request *request, const char *key, const void *bytes, size_t size);

/* Where the outputs go: call once for each output, in order. A NULL name returns that output in the reply. */
TD_API td_request *td_request_store(td_request *request, const char *name);
TD_API td_request *td_request_into(td_request *request, const char *shm, uint64_t offset);

TD_API td_request *td_request_column_major(td_request *request); /* asks for column-major outputs */
TD_API td_request *td_request_deadline(td_request *request, uint32_t milliseconds);
TD_API td_request *td_request_timing(td_request *request);  /* adds "timing" to the result */
TD_API td_request *td_request_profile(td_request *request); /* of a run: see td_reply_profile */

/* The daemon's other methods. */
TD_API td_request *td_request_ping(void);
TD_API td_request *td_request_hello(const char *token);
TD_API td_request *td_request_info(void);
TD_API td_request *td_request_stats(void);
TD_API td_request *td_request_ops(const char *name);    /* NULL for all */
TD_API td_request *td_request_list(const char *prefix); /* NULL for all */
TD_API td_request *td_request_cancel(uint32_t id);      /* the target still gets its reply */
TD_API td_request *td_request_put(const char *name, const td_tensor *tensor);
TD_API td_request *td_request_put_ttl(td_request *request, uint64_t milliseconds);
TD_API td_request *td_request_put_pack(td_request *request); /* keeps it ready as a right-hand matrix too */
TD_API td_request *td_request_get(const char *name);
TD_API td_request *td_request_drop(const char *name);
TD_API td_request *td_request_shm_attach(const char *shm);
TD_API td_request *td_request_shm_detach(const char *shm);

/* ---- Graphs: many ops in one request ----
 *
 * A graph's values are tensors that the graph owns, good as inputs of its later nodes. */

TD_API td_graph *td_graph_new(void);
TD_API void td_graph_free(td_graph *graph);

/* A value that td_request_bind supplies at each run. Names that start with % are the library's. */
TD_API const td_tensor *td_graph_input(td_graph *graph, const char *name);

/* A value that preparing captures, and folds or packs where it can. */
TD_API const td_tensor *td_graph_constant(td_graph *graph, const td_tensor *tensor);

/* Makes a node of an op's request: one with a single output, or one with `count` of them. */
TD_API const td_tensor *td_graph_node(td_graph *graph, td_request *op);
TD_API void td_graph_node_outputs(td_graph *graph, td_request *op, size_t count, const td_tensor **outputs);

/* Adds a value to the outputs of a run. */
TD_API void td_graph_output(td_graph *graph, const td_tensor *value);

/* A branch or a loop's body, built like a graph. It may use the values of the graphs around it, which must
 * live while it is being built and used. Its inputs and constants become those of the outermost graph. */
TD_API td_graph *td_graph_subgraph(td_graph *outer);

/* The next of the values that a loop passes to its subgraph. */
TD_API const td_tensor *td_graph_parameter(td_graph *subgraph);

/* Each makes a request for td_graph_node or td_graph_node_outputs, and copies its subgraphs as they stand.
 *
 * if: the outputs are those of the branch taken. A branch has no parameters.
 * while: `cond` and `body` take the state, and give a predicate and the next state. The outputs are the last
 * state. scan: `body` takes the carries and a slice along axis 0 of each sequence, and gives the next carries
 * and any results. The outputs are the last carries, and then each result stacked. */
TD_API td_request *td_control_if(const td_tensor *predicate, const td_graph *then_branch,
                                 const td_graph *else_branch);
TD_API td_request *td_control_while(size_t count, const td_tensor *const *state, const td_graph *cond,
                                    const td_graph *body);
TD_API td_request *td_control_scan(size_t carry_count, const td_tensor *const *carries, size_t sequence_count,
                                   const td_tensor *const *sequences, const td_graph *body, bool reverse);

/* A node that runs a prepared graph or a model, which is looked up at each run. The inputs and the outputs
 * are in the order that `describe` gives. */
TD_API td_request *td_control_call(const char *name, size_t count, const td_tensor *const *inputs);

/* The first two copy the graph as it stands, and leave it to the caller. */
TD_API td_request *td_request_run(const td_graph *graph);
TD_API td_request *td_request_prepare(const char *name, const td_graph *graph);
TD_API td_request *td_request_run_prepared(const char *name);

/* Supplies an input of a run. In a request to prepare, it turns that input into a constant. */
TD_API td_request *td_request_bind(td_request *request, const char *name, const td_tensor *tensor);

/* ---- ONNX models: a loaded one runs as a prepared graph ---- */

/* The bytes of its file, and of each file of external data under the path that the model states. Like tensor
 * data, they are not copied. The result is that of td_request_describe. */
TD_API td_request *td_request_load(const char *name, const void *onnx, size_t size);
TD_API td_request *td_request_load_file(td_request *load, const char *path, const void *bytes, size_t size);

/* The result has "inputs" and "outputs", lists of maps with name, dtype and shape; and perhaps "classes". */
TD_API td_request *td_request_describe(const char *name);

/* In a request to prepare or to load: declares that the rows along axis 0 of the inputs and outputs are
 * independent, so that waiting runs may be computed as one of up to this many rows. */
TD_API td_request *td_request_batch(td_request *request, uint64_t rows);

/* ---- Replies ---- */

TD_API void td_reply_free(td_reply *reply);

TD_API td_status td_reply_status(const td_reply *reply);
TD_API const char *td_reply_code(const td_reply *reply);    /* the status as the daemon names it */
TD_API const char *td_reply_message(const td_reply *reply); /* printable UTF-8; "" if TD_OK */
TD_API bool td_reply_retryable(const td_reply *reply);      /* it did not run, and may succeed later */
TD_API uint32_t td_reply_id(const td_reply *reply);
TD_API void *td_reply_context(const td_reply *reply);

/* Each output's data is known to match its dtype and shape. NULL past the last one. */
TD_API size_t td_reply_output_count(const td_reply *reply);
TD_API const td_tensor *td_reply_output(const td_reply *reply, size_t index);

/* A model's outputs have names. Each is NULL if there is no such output or name. */
TD_API const char *td_reply_output_name(const td_reply *reply, size_t index);
TD_API const td_tensor *td_reply_find_output(const td_reply *reply, const char *name);

/* The whole result, and an error's details. NULL if there is none. */
TD_API const td_value *td_reply_result(const td_reply *reply);
TD_API const td_value *td_reply_details(const td_reply *reply);

/* After td_request_profile: a list with a map of nodes, kernel, shapes and us for each step that ran. A
 * branch or a loop also has steps, a list of the same kind whose maps count their calls. */
TD_API const td_value *td_reply_profile(const td_reply *reply);

/* ---- Values: the parts of a result ----
 *
 * Each function takes NULL, or a value of another kind, and then returns 0 or NULL; so lookups nest. */

typedef enum td_value_kind {
    TD_VALUE_NIL = 0,
    TD_VALUE_BOOL = 1,
    TD_VALUE_INT = 2,
    TD_VALUE_UINT = 3, /* above INT64_MAX */
    TD_VALUE_FLOAT = 4,
    TD_VALUE_TEXT = 5,
    TD_VALUE_BYTES = 6,
    TD_VALUE_LIST = 7,
    TD_VALUE_MAP = 8
} td_value_kind;

TD_API td_value_kind td_value_kind_of(const td_value *value);
TD_API bool td_value_bool(const td_value *value);
TD_API int64_t td_value_int(const td_value *value);
TD_API uint64_t td_value_uint(const td_value *value);    /* of any integer that is not negative */
TD_API double td_value_float(const td_value *value);     /* of any number */
TD_API const char *td_value_text(const td_value *value); /* of text or bytes; a 0 follows the last byte */
TD_API size_t td_value_length(const td_value *value);    /* bytes, items or pairs */
TD_API const td_value *td_value_at(const td_value *value, size_t index); /* of a list or a map */
TD_API const char *td_value_key_at(const td_value *map, size_t index);
TD_API const td_value *td_value_get(const td_value *map, const char *key);

/* ---- Shared memory ---- */

/* Makes and maps a zeroed file, with a new name, in the daemon's --shm-dir. `mode` is as for chmod: 0600
 * serves a daemon of the same user. NULL on failure, with errno set. Then send
 * td_request_shm_attach(td_shm_name(shm)). */
TD_API td_shm *td_shm_new(const char *folder, size_t size, unsigned mode);
TD_API void td_shm_free(td_shm *shm); /* unmaps the file, and in the process that made it removes it */
TD_API void *td_shm_data(const td_shm *shm);
TD_API const char *td_shm_name(const td_shm *shm);

#ifdef __cplusplus
}
#endif

#include "tensord/ops.h"

#endif
