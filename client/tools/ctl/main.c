#include <stdlib.h>

#include "client/tools/ctl/ctl.h"

static const char help[] =
    "Usage: tensorctl OP [INPUT...] [KEY=VALUE...] [-o OUTPUT]...\n"
    "       tensorctl COMMAND [ARGUMENT...]\n"
    "Calls a tensord daemon, as in: tensorctl reduce_sum x.npy axes=1 -o y.npy\n"
    "\n"
    "An INPUT is a file (.npy, .npz or FILE.npz:NAME, Matrix Market, a table of numbers, or JSON), - for\n"
    "standard input, a literal such as 2.5 or '[[1,2],[3,4]]', or @NAME for a tensor kept in the daemon.\n"
    "\nCommands:\n"
    "  ops [NAME]                         list the ops, or explain one\n"
    "  put NAME INPUT                     keep a tensor in the daemon\n"
    "  get NAME                           fetch it\n"
    "  drop NAME                          forget a tensor, a graph or a model\n"
    "  list [PREFIX]                      show what is kept\n"
    "  run GRAPH [NAME=INPUT...]          run a graph: a JSON file, or @NAME if it is prepared or loaded\n"
    "  prepare NAME GRAPH [NAME=INPUT...] keep a graph, with these inputs as constants\n"
    "  load NAME MODEL.onnx               keep a model, with the external data beside it\n"
    "  describe NAME                      show the inputs and outputs of a model or a graph\n"
    "  ping, info, stats                  ask about the daemon\n"
    "\nOptions:\n"
    "  -o, --output OUTPUT    a .npy file, - for .npy on standard output, or @NAME; once for each output\n"
    "      --dtype DTYPE      of tables and Matrix Market files (default: float64), and of literals\n"
    "      --json             print the result as JSON\n"
    "      --precision N      print up to N digits after the point (default: 8)\n"
    "      --full             print every element of a large tensor\n"
    "      --column-major     ask for outputs in Fortran order\n"
    "      --timing           report the daemon's queue and run time\n"
    "      --profile          run: show the time of each step, slowest first\n"
    "      --batch N          prepare, load: run waiting requests together, up to N independent rows\n"
    "      --ttl-ms N         put: forget the tensor after this time\n"
    "      --pack             put: also keep it packed as the right-hand matrix of a product\n"
    "\nExit codes: 0 done, 1 refused by the daemon, 2 wrong usage or an unreadable input,\n"
    "3 no daemon or a lost connection, 4 the output could not be written.\n";

enum { PRECISION = FIRST_OWN_OPTION, FULL, COLUMN_MAJOR, TTL, PACK, PROFILE, BATCH };

static const struct option options[] = {
    {"output", required_argument, NULL, 'o'},
    {"precision", required_argument, NULL, PRECISION},
    {"full", no_argument, NULL, FULL},
    {"column-major", no_argument, NULL, COLUMN_MAJOR},
    {"ttl-ms", required_argument, NULL, TTL},
    {"pack", no_argument, NULL, PACK},
    {"profile", no_argument, NULL, PROFILE},
    {"batch", required_argument, NULL, BATCH},
    {0},
};

int main(int argc, char **argv) {
    const char **words = must(calloc(2 * (size_t)argc, sizeof *words));
    invocation self = {.style.precision = 8, .words = words, .outputs = words + argc};
    command_line line = {argc, argv, "o:", options, help, &self.common};
    for (int code; (code = next_option(&line)) != ARGUMENTS_END;) {
        switch (code) {
        case 'o': self.outputs[self.output_count++] = optarg; break;
        case PRECISION: self.style.precision = (int)count_option("--precision", optarg, 0, 20); break;
        case FULL: self.style.full = true; break;
        case COLUMN_MAJOR: self.column_major = true; break;
        case TTL: self.ttl_ms = count_option("--ttl-ms", optarg, 1, (size_t)1 << 53); break;
        case BATCH: self.batch = count_option("--batch", optarg, 1, INT32_MAX); break;
        case PACK: self.pack = true; break;
        case PROFILE: self.profile = true; break;
        default: *(self.command ? &self.words[self.word_count++] : &self.command) = optarg;
        }
    }
    if (!self.command) die(EXIT_USAGE, "give an op or a command, as in: tensorctl add 1 2 (see --help)");
    run_command(&self);
    free(words);
    return finish_output(0);
}
