#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/tools/bench/report.h"

static const char help[] =
    "Usage: tensord-bench --op OP [--shape SHAPE]... [INPUT...] [KEY=VALUE...] [OPTION...]\n"
    "       tensord-bench --graph FILE [--shape NAME=SHAPE]... [NAME=INPUT...] [OPTION...]\n"
    "       tensord-bench --model FILE|@NAME [--shape NAME=SHAPE]... [NAME=INPUT...] [OPTION...]\n"
    "       tensord-bench --mix FILE [OPTION...]\n"
    "Loads a tensord daemon, as in: tensord-bench --op add --shape 16 --connections 16 --pipeline 16\n"
    "\nRequests:\n"
    "      --op OP            the op to call; INPUT and KEY=VALUE are as for tensorctl\n"
    "      --graph FILE       a graph, prepared once on each connection\n"
    "      --model FILE       an ONNX file, or @NAME in the daemon; inputs that are not given are made up\n"
    "      --batch N          let the daemon run requests for that model's file together, up to N rows\n"
    "      --mix FILE         a weighted list of ops, graphs and models, in JSON\n"
    "      --shape SHAPE      a random input, such as 1024,1024; a lone one serves every required input\n"
    "      --dtype DTYPE      of random inputs (default: float32), tables and literals\n"
    "      --resident         put the inputs in the daemon beforehand\n"
    "      --store            leave the outputs in the daemon\n"
    "      --shm-dir FOLDER   pass inputs and outputs through shared memory in the daemon's --shm-dir\n"
    "\nLoad:\n"
    "      --connections N    (default: 1)\n"
    "      --pipeline N       the most requests in flight on each (default: 1, or 1024 with --rate)\n"
    "      --threads N        (default: 1)\n"
    "      --rate N           offer N requests a second in all, and count latency from when each was due\n"
    "      --duration SECONDS to measure (default: 5)\n"
    "      --warmup SECONDS   before measuring (default: a tenth of the duration)\n"
    "      --requests N       send exactly N, in place of a duration and a warm-up\n"
    "      --sweep-p99 US     find the highest rate whose p99 latency is within US microseconds\n"
    "\nResults:\n"
    "      --verify           check that every reply equals the first\n"
    "      --timing           also report the run time inside the daemon\n"
    "      --keep-going       start even if the daemon refuses a trial call\n"
    "      --progress         print progress even if standard error is no terminal\n"
    "      --json             report as JSON\n"
    "\nExit codes: 0 measured, 1 set-up refused, replies differ or no rate meets the bound, 2 wrong usage,\n"
    "3 no daemon or a lost connection, 4 a local failure.\n";

enum {
    OP = FIRST_OWN_OPTION,
    GRAPH,
    MODEL,
    BATCH,
    MIX,
    SHAPE,
    RESIDENT,
    STORE,
    SHM_DIR,
    CONNECTIONS,
    PIPELINE,
    THREADS,
    RATE,
    DURATION,
    WARMUP,
    REQUESTS,
    SWEEP,
    VERIFY,
    KEEP_GOING,
    PROGRESS
};

static const struct option options[] = {
    {"op", required_argument, NULL, OP},
    {"graph", required_argument, NULL, GRAPH},
    {"model", required_argument, NULL, MODEL},
    {"batch", required_argument, NULL, BATCH},
    {"mix", required_argument, NULL, MIX},
    {"shape", required_argument, NULL, SHAPE},
    {"resident", no_argument, NULL, RESIDENT},
    {"store", no_argument, NULL, STORE},
    {"shm-dir", required_argument, NULL, SHM_DIR},
    {"connections", required_argument, NULL, CONNECTIONS},
    {"pipeline", required_argument, NULL, PIPELINE},
    {"threads", required_argument, NULL, THREADS},
    {"rate", required_argument, NULL, RATE},
    {"duration", required_argument, NULL, DURATION},
    {"warmup", required_argument, NULL, WARMUP},
    {"requests", required_argument, NULL, REQUESTS},
    {"sweep-p99", required_argument, NULL, SWEEP},
    {"verify", no_argument, NULL, VERIFY},
    {"keep-going", no_argument, NULL, KEEP_GOING},
    {"progress", no_argument, NULL, PROGRESS},
    {0},
};

enum { OPEN_LOOP_PIPELINE = 1024, MOST_SWEEP_TRIALS = 14 };

static session connections = {.connection_count = 1};

/* Models and shared memory files would outlive a failed set-up. */
static void clean_up(void) {
    session_drop_models(&connections);
    for (size_t i = 0; connections.connections && i < connections.connection_count; i++)
        td_shm_free(connections.connections[i].shm);
}

static void interrupt(int signal_number) {
    (void)signal_number;
    interrupted = true;
}

typedef struct {
    load load;
    double sweep_p99_us;
    const char *mix_path;
} plan;

static void take_option(int code, plan *chosen, job *single) {
    load *settings = &chosen->load;
    switch (code) {
    case OP: single->op = optarg; break;
    case GRAPH: single->graph_path = optarg; break;
    case MODEL: single->model = optarg; break;
    case BATCH: single->batch = count_option("--batch", optarg, 1, INT32_MAX); break;
    case MIX: chosen->mix_path = optarg; break;
    case SHAPE: json_array_append_new(single->shapes, json_string_nocheck(optarg)); break;
    case RESIDENT: connections.resident = true; break;
    case STORE: connections.store = true; break;
    case SHM_DIR: connections.shm_folder = optarg; break;
    case CONNECTIONS: connections.connection_count = count_option("--connections", optarg, 1, 1000000); break;
    case PIPELINE: settings->pipeline = count_option("--pipeline", optarg, 1, 1000000); break;
    case THREADS: settings->threads = count_option("--threads", optarg, 1, 1024); break;
    case RATE: settings->rate = number_option("--rate", optarg, 0.001, 1e9); break;
    case DURATION: settings->duration = number_option("--duration", optarg, 0.001, 1e7); break;
    case WARMUP: settings->warmup = number_option("--warmup", optarg, 0, 1e7); break;
    case REQUESTS: settings->requests = count_option("--requests", optarg, 1, (size_t)1 << 53); break;
    case SWEEP: chosen->sweep_p99_us = number_option("--sweep-p99", optarg, 0.001, 1e12); break;
    case VERIFY: connections.verify = true; break;
    case KEEP_GOING: connections.keep_going = true; break;
    case PROGRESS: settings->progress = true; break;
    default: json_array_append_new(single->words, json_string_nocheck(optarg));
    }
}

static void check_plan(plan *chosen, const job *single) {
    load *settings = &chosen->load;
    if (!!single->op + !!single->graph_path + !!single->model + !!chosen->mix_path != 1)
        die(EXIT_USAGE, "give one of --op, --graph, --model and --mix, as in: tensord-bench --op add --shape "
                        "16 (see --help)");
    if (single->batch && (!single->model || single->model[0] == '@'))
        die(EXIT_USAGE, "--batch is for --model FILE; what is in the daemon has its own setting");
    if (chosen->mix_path && json_array_size(single->shapes) + json_array_size(single->words) > 0)
        die(EXIT_USAGE, "the shapes, inputs and settings of a mix belong in its file");
    if (connections.verify && (connections.store || connections.shm_folder))
        die(EXIT_USAGE, "--verify needs the outputs in the replies, so it excludes --store and --shm-dir");
    if (settings->requests && (settings->duration || settings->warmup >= 0 || chosen->sweep_p99_us))
        die(EXIT_USAGE, "--requests excludes --duration, --warmup and --sweep-p99");
    if (settings->threads > connections.connection_count)
        die(EXIT_USAGE, "%zu threads need at least as many --connections", settings->threads);
    if (!settings->duration && !settings->requests) settings->duration = 5;
    if (settings->warmup < 0) settings->warmup = settings->duration / 10;
    if (!settings->pipeline)
        settings->pipeline = settings->rate || chosen->sweep_p99_us ? OPEN_LOOP_PIPELINE : 1;
}

static int verdict(const tally *totals) {
    for (int status = TD_CONNECTION_FAILED; status <= TD_INVALID_REPLY; status++)
        if (totals->errors_by_status[status]) return EXIT_UNREACHABLE;
    for (size_t i = 0; i < connections.connection_count; i++)
        if (td_client_status(connections.connections[i].client) != TD_OK) return EXIT_UNREACHABLE;
    return totals->mismatches ? EXIT_REFUSED : 0;
}

/* Takes over `extra`, whose keys join the JSON report. */
static void report(load settings, const tally *totals, json_t *extra) {
    if (connections.common.json) {
        json_t *object = report_as_json(&connections, settings, totals);
        json_object_update(object, extra);
        json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
        putchar('\n');
        json_decref(object);
    } else {
        print_report(&connections, settings, totals);
    }
    json_decref(extra);
}

static int measure(load settings) {
    tally *totals = run_trial(&connections, settings);
    report(settings, totals, NULL);
    int exit_code = verdict(totals);
    free(totals);
    return exit_code;
}

static double closed_loop_rate(load settings) {
    settings.pipeline = 1;
    tally *totals = run_trial(&connections, settings);
    double rate = tally_rate(totals);
    int exit_code = verdict(totals);
    free(totals);
    if (exit_code)
        die(exit_code, "the run that was to find a first rate lost a connection, or its replies differ");
    return fmax(rate, 1);
}

static bool judge(load settings, const tally *totals, double bound_us, json_t *trials) {
    double p99_us = (double)histogram_percentile(&totals->latency, 99) / 1000;
    bool passed = totals->latency.count > 0 && p99_us <= bound_us && totals->errors == 0 &&
                  totals->unsent <= 1 + totals->sent / 100 && !interrupted;
    json_array_append_new(trials,
                          json_pack("{sfsfsfsb}", "offered_rate", settings.rate, "requests_per_second",
                                    tally_rate(totals), "p99_us", p99_us, "passed", passed));
    if (!connections.common.json)
        printf("%12.0f requests/s offered: p99 %12.1f us, %s\n", settings.rate, p99_us,
               passed ? "passed" : "failed");
    fflush(stdout);
    return passed;
}

/* Doubles the rate until a trial fails, then halves the gap until it is within 5%. */
static int sweep(load settings, double bound_us) {
    double passed = 0, failed = 0;
    tally *best = NULL; /* or the last, while none has passed */
    load best_settings = settings;
    json_t *trials = must(json_array());
    int exit_code = 0;
    if (!settings.rate) settings.rate = closed_loop_rate(settings);
    do {
        tally *totals = run_trial(&connections, settings);
        exit_code = verdict(totals);
        *(judge(settings, totals, bound_us, trials) ? &passed : &failed) = settings.rate;
        bool keeps = passed == settings.rate || passed == 0;
        free(keeps ? best : totals);
        if (keeps) best = totals, best_settings = settings;
        settings.rate = failed ? (passed + failed) / 2 : 2 * passed;
    } while (!exit_code && !interrupted && json_array_size(trials) < MOST_SWEEP_TRIALS &&
             (!failed || failed > 1.05 * passed) && settings.rate * settings.duration >= 1);
    if (!connections.common.json)
        printf("\nhighest rate with p99 within %g us: %.0f requests/s\n\n", bound_us, passed);
    report(best_settings, best, json_pack("{sfso}", "highest_rate", passed, "sweep", trials));
    free(best);
    return exit_code ? exit_code : passed ? 0 : EXIT_REFUSED;
}

int main(int argc, char **argv) {
    plan chosen = {{.warmup = -1, .threads = 1, .progress = isatty(STDERR_FILENO)}};
    job *single = connections.jobs;
    *single = job_new((input_format){0});
    command_line line = {argc, argv, "", options, help, &connections.common};
    for (int code; (code = next_option(&line)) != ARGUMENTS_END;) take_option(code, &chosen, single);
    check_plan(&chosen, single);
    single->format = connections.common.format;
    json_t *mix = NULL;
    if (chosen.mix_path) job_free(single);
    connections.job_count =
        chosen.mix_path ? load_mix(chosen.mix_path, connections.common.format, connections.jobs, &mix) : 1;

    /* The first signal ends the run with a report, and the second ends the program. */
    struct sigaction stop = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    atexit(clean_up);
    session_open(&connections);
    int exit_code = chosen.sweep_p99_us ? sweep(chosen.load, chosen.sweep_p99_us) : measure(chosen.load);
    session_close(&connections);
    json_decref(mix);
    return finish_output(exit_code);
}
