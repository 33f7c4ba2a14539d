/* LAPACK leaves the parameters of its QR iteration to this routine, which is meant to be replaced. As with
 * xerbla_, the program must export it. */
#include <dlfcn.h>
#include <stddef.h>

typedef int chooser(const int *wanted, const char *routine, const char *options, const int *order,
                    const int *first, const int *last, const int *work_length, size_t routine_length,
                    size_t options_length);

static chooser *library_choice;

__attribute__((constructor)) static void find_library_choice(void) {
    library_choice = (chooser *)dlsym(RTLD_NEXT, "iparmq_");
}

/* At middling orders, half as many shifts as the default make eig 10 to 20% faster: chasing them is scalar
 * work that grows with their number. */
__attribute__((visibility("default"))) int iparmq_(const int *wanted, const char *routine,
                                                   const char *options, const int *order, const int *first,
                                                   const int *last, const int *work_length,
                                                   size_t routine_length, size_t options_length) {
    enum { WINDOW = 13, SHIFTS = 15 };
    const int active = *last - *first + 1;
    if ((*wanted == WINDOW || *wanted == SHIFTS) && active >= 200 && active < 590)
        return *wanted == WINDOW ? 32 : active < 400 ? 16 : 22;
    return library_choice(wanted, routine, options, order, first, last, work_length, routine_length,
                          options_length);
}
