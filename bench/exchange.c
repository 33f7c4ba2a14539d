/* exchange SOCKET REQUEST REPLY SECONDS: sends the bytes of one file and expects those of the other, again
 * and again, and prints the median round trip in seconds. It knows no protocol, so every server gets the same
 * client. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "yardstick.h"

enum { MOST_TRIPS = 1 << 20, FEWEST_TRIPS = 5 };

static void read_all(int fd, char *to, size_t bytes) {
    for (ssize_t count; bytes > 0; to += count, bytes -= (size_t)count)
        require((count = read(fd, to, bytes)) > 0, "read");
}

static char *load(const char *path, size_t *bytes) {
    struct stat file;
    int fd = open(path, O_RDONLY);
    require(fd >= 0 && fstat(fd, &file) == 0, path);
    *bytes = (size_t)file.st_size;
    char *contents = big_buffer(*bytes);
    read_all(fd, contents, *bytes);
    close(fd);
    return contents;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv) {
    if (argc != 5) return fputs("usage: exchange SOCKET REQUEST REPLY SECONDS\n", stderr), 2;
    size_t request_bytes, reply_bytes;
    const char *request = load(argv[2], &request_bytes), *expected = load(argv[3], &reply_bytes);
    char *reply = big_buffer(reply_bytes);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    require(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0, argv[1]);

    static double trips[MOST_TRIPS];
    size_t count = 0;
    for (double end = now() + strtod(argv[4], NULL);
         count < FEWEST_TRIPS || (count < MOST_TRIPS && now() < end);) {
        double start = now();
        require(write(fd, request, request_bytes) == (ssize_t)request_bytes, "write");
        read_all(fd, reply, reply_bytes);
        trips[count++] = now() - start;
    }
    if (memcmp(reply, expected, reply_bytes) != 0) return fputs("exchange: a wrong reply\n", stderr), 1;
    qsort(trips, count, sizeof *trips, ascending);
    printf("%.9f\n", trips[count / 2]);
    return 0;
}
