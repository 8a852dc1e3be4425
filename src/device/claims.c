#include "device/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Each processor has a byte of the file. After those, each has another for the queue of workers
 * that could use it. Only the one at its head may take processors, so none gets two turns in a row.
 */
enum { QUEUES_FROM = 1 << 20, PATIENCE_SECONDS = 60, PAUSE_US = 2000 };

static int locks = -1;

/* Where there are no locks, every processor seems free. */
static bool set_lock(short type, off_t start, off_t length) {
    struct flock range = {.l_type = type, .l_start = start, .l_len = length};
    return fcntl(locks, F_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool take_free_ones(const unsigned *numbers, int count, int wanted, bool *taken) {
    for (int i = 0; i < count; i++) {
        taken[i] = wanted > 0 && set_lock(F_WRLCK, numbers[i], 1);
        wanted -= taken[i];
    }
    if (wanted > 0)
        set_lock(F_UNLCK, 0, QUEUES_FROM);
    return wanted == 0;
}

bool claims_take(const unsigned *numbers, int count, int wanted, bool *taken) {
    g_autofree char *path = g_strdup_printf("%s/ksweep-cores-%u", g_get_tmp_dir(), getuid());
    if (locks < 0)
        locks = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    unsigned lowest = numbers[0];
    for (int i = 0; i < count; i++)
        lowest = MIN(lowest, numbers[i]);
    bool has_all = false;
    for (double end = seconds_awake() + PATIENCE_SECONDS; !has_all && seconds_awake() < end;) {
        has_all = set_lock(F_WRLCK, QUEUES_FROM + lowest, 1) &&
                  take_free_ones(numbers, count, wanted, taken);
        if (!has_all)
            g_usleep(PAUSE_US);
    }
    set_lock(F_UNLCK, QUEUES_FROM + lowest, 1);
    return has_all;
}

void claims_release(void) {
    set_lock(F_UNLCK, 0, 0);
}
