#include "client/tools/bench/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/checked.h"

static const struct {
    const char *name;
    double percent;
} percentiles[] = {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"p99.99", 99.99}, {"max", 100}};

static double microseconds(const histogram *times, double percent) {
    return (double)histogram_percentile(times, percent) / 1000;
}
static double mean(const histogram *times) {
    return times->count ? times->sum / (double)times->count / 1000 : 0;
}
static const char *job_name(const job *kind) { return kind->op ?: kind->graph_path ?: kind->model; }

/* The histogram in doublings, from the first that has a sample to the last. */
typedef struct {
    size_t count;
    uint64_t tallest, samples[64];
    double below_us[64];
} bars;

static bars bars_of(const histogram *times) {
    enum { STEPS = 1 << STEP_BITS };
    bars result = {0};
    uint64_t seen = 0;
    for (size_t first = 0; first < BUCKETS && seen < times->count; first += STEPS) {
        uint64_t samples = 0;
        for (size_t i = first; i < first + STEPS; i++) samples += times->buckets[i];
        seen += samples;
        if (!seen) continue;
        if (samples > result.tallest) result.tallest = samples;
        result.samples[result.count] = samples;
        result.below_us[result.count++] = ((double)histogram_bound(first + STEPS - 1) + 1) / 1000;
    }
    return result;
}

static void print_percentiles(const char *label, const histogram *times) {
    if (!times->count) return;
    printf("%-12s mean %.1f", label, mean(times));
    for (size_t i = 0; i < TD_COUNT_OF(percentiles); i++)
        printf("  %s %.1f", percentiles[i].name, microseconds(times, percentiles[i].percent));
    putchar('\n');
}

static void print_bars(const histogram *times) {
    static const char full_bar[] = "########################################";
    bars chart = bars_of(times);
    for (size_t i = 0; i < chart.count; i++) {
        double height = ceil((double)chart.samples[i] / (double)chart.tallest * (sizeof full_bar - 1));
        printf("  < %10.1f us %10" PRIu64 "%s%.*s\n", chart.below_us[i], chart.samples[i], height ? " " : "",
               (int)height, full_bar);
    }
}

void print_report(const session *connections, load settings, const tally *totals) {
    printf("%s: %zu connection%s, ", connections->job_count == 1 ? job_name(connections->jobs) : "mix",
           connections->connection_count, connections->connection_count == 1 ? "" : "s");
    if (settings.rate)
        printf("%.0f requests/s offered", settings.rate);
    else
        printf("closed loop with %zu in flight on each", settings.pipeline);
    printf(", %.2f s measured\n%-12s %.*f requests/s\n", totals->seconds, "throughput",
           tally_rate(totals) < 1000 ? 2 : 0, tally_rate(totals));
    printf("%-12s %" PRIu64 " sent, %" PRIu64 " replies, %" PRIu64 " errors", "requests", totals->sent,
           totals->received, totals->errors);
    if (totals->unsent) printf(", %" PRIu64 " due but never sent", totals->unsent);
    if (connections->verify) printf(", %" PRIu64 " unlike the first reply", totals->mismatches);
    putchar('\n');
    for (size_t i = 0; connections->job_count > 1 && i < connections->job_count; i++)
        printf("  %10" PRIu64 " %s\n", totals->sent_by_job[i], job_name(&connections->jobs[i]));
    for (size_t i = 0; i < STATUS_COUNT; i++)
        if (totals->errors_by_status[i])
            printf("  %10" PRIu64 " %s: %s\n", totals->errors_by_status[i], td_status_name((td_status)i),
                   totals->first_messages[i]);
    print_percentiles("run us", &totals->run_time);
    print_percentiles("latency us", &totals->latency);
    print_bars(&totals->latency);
}

static void set_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *percentiles_as_json(const histogram *times) {
    json_t *object = must(json_pack("{sf}", "mean", mean(times)));
    for (size_t i = 0; i < TD_COUNT_OF(percentiles); i++)
        json_object_set_new(object, percentiles[i].name,
                            json_real(microseconds(times, percentiles[i].percent)));
    return object;
}

json_t *report_as_json(const session *connections, load settings, const tally *totals) {
    json_t *errors = json_object(), *histogram_bars = json_array(), *mix = json_array();
    for (size_t i = 0; i < STATUS_COUNT; i++)
        if (totals->errors_by_status[i])
            set_count(errors, td_status_name((td_status)i), totals->errors_by_status[i]);
    bars chart = bars_of(&totals->latency);
    for (size_t i = 0; i < chart.count; i++)
        json_array_append_new(histogram_bars, json_pack("{sfsI}", "below_us", chart.below_us[i], "count",
                                                        (json_int_t)chart.samples[i]));
    for (size_t i = 0; i < connections->job_count; i++)
        json_array_append_new(mix, json_integer((json_int_t)totals->sent_by_job[i]));

    json_t *report = must(json_pack("{sfsfsososo}", "requests_per_second", tally_rate(totals), "seconds",
                                    totals->seconds, "latency_us", percentiles_as_json(&totals->latency),
                                    "errors_by_code", errors, "sent_by_entry", mix));
    set_count(report, "errors", totals->errors);
    set_count(report, "requests_sent", totals->sent);
    set_count(report, "replies_received", totals->received);
    set_count(report, "requests_unsent", totals->unsent);
    set_count(report, "setup_requests", connections->setup_requests);
    set_count(report, "connections", connections->connection_count);
    set_count(report, "pipeline", settings.pipeline);
    set_count(report, "threads", settings.threads);
    if (settings.rate) json_object_set_new(report, "offered_rate", json_real(settings.rate));
    if (connections->verify) set_count(report, "mismatches", totals->mismatches);
    if (connections->common.timing)
        json_object_set_new(report, "run_us", percentiles_as_json(&totals->run_time));
    json_object_set_new(report, "histogram", histogram_bars);
    return report;
}
