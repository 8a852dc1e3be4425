#include "base/download.h"
#include "base/files.h"

#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

typedef struct {
    const Download *wanted;
    int descriptor, write_error;
    double earlier_bytes, bytes;
    bool is_too_large;
} Receiver;

static size_t receive(char *bytes, size_t size, size_t count, void *data) {
    Receiver *receiver = data;
    receiver->bytes += (double)(size * count);
    receiver->is_too_large |= receiver->bytes > receiver->wanted->most_bytes;
    if (receiver->is_too_large)
        return 0;
    if (write_all(receiver->descriptor, bytes, size * count))
        return size * count;
    receiver->write_error = errno;
    return 0;
}

static int report(void *data, curl_off_t total, curl_off_t done, curl_off_t to_send,
                  curl_off_t sent) {
    Receiver *receiver = data;
    const Download *wanted = receiver->wanted;
    double whole = total ? receiver->earlier_bytes + (double)total : 0;
    receiver->is_too_large |= whole > wanted->most_bytes;
    return receiver->is_too_large ||
           (wanted->progress && !wanted->progress(receiver->bytes, whole, wanted->data));
}

static bool is_final(CURLcode code, long status) {
    if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_URL_MALFORMAT ||
        code == CURLE_UNSUPPORTED_PROTOCOL)
        return true;
    return status / 100 == 4 && status != 408 && status != 416 && status != 429;
}

bool curl_transfer(const Download *wanted, int descriptor, Setback *setback, GError **error) {
    const curl_off_t earlier = lseek(descriptor, 0, SEEK_END);
    Receiver receiver = {wanted, descriptor, 0, (double)earlier, (double)earlier};
    char message[CURL_ERROR_SIZE] = "";
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, wanted->url);
    curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, earlier);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ksweep/" KSWEEP_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 60L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &receiver);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_off_t wait_seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &wait_seconds);
    curl_easy_cleanup(curl);
    *setback = (Setback){
        .is_final = receiver.write_error || receiver.is_too_large || is_final(code, status),
        .spoils_part = receiver.is_too_large || code == CURLE_RANGE_ERROR || status == 416,
        .wait_seconds = (double)wait_seconds};
    if (receiver.is_too_large)
        return fail(error,
                    "the server sends over %.0f MB, far more than the index says; if that "
                    "is right, fetch it yourself as %s",
                    1e-6 * wanted->most_bytes, wanted->path);
    if (receiver.write_error)
        return fail(error, "%s", g_strerror(receiver.write_error));
    return code == CURLE_OK || fail(error, "%s", *message ? message : curl_easy_strerror(code));
}
